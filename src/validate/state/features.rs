//! The capabilities and extensions that a module declares.

use super::Validator;
use crate::binary::{Inst, decode_string, string_is};
use crate::grammar::{CAPABILITY_WORDS, Capability, Enumerant, KINDS, Kind, Op};

/// The capabilities that allow 16-bit values in some storage class.
pub const STORAGE_16_BIT: &[u32] = &[
    Capability::StorageBuffer16BitAccess,
    Capability::UniformAndStorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
];

/// Among more declarations than this, an extension is looked up in a table.
const FEW: usize = 32;

pub struct Features<'a> {
    capabilities: [u64; CAPABILITY_WORDS],
    /// The run of capabilities and extensions that starts the module, from its first extension on.
    extensions: &'a [Inst],
}

impl Default for Features<'_> {
    #[inline]
    fn default() -> Self {
        Features { capabilities: [0; CAPABILITY_WORDS], extensions: &[] }
    }
}

/// For each capability under 64, a bit for it and for each that it implies. 0 leaves it to the grammar.
static IMPLIED: [u64; 64] = {
    const fn implied(capability: u32) -> u64 {
        let mut rest = KINDS[Kind::Capability as usize].enumerants;
        while let [Enumerant { value: value @ ..64, needs, .. }, others @ ..] = rest {
            if *value == capability {
                return match needs.capabilities {
                    [] => 1 << capability,
                    &[parent] if implied(parent) != 0 => 1 << capability | implied(parent),
                    _ => 0,
                };
            }
            rest = others;
        }
        0
    }
    let (mut table, mut capability) = ([0; 64], 0);
    while capability < 64 {
        table[capability as usize] = implied(capability);
        capability += 1;
    }
    table
};

impl Features<'_> {
    #[inline]
    fn declare(&mut self, capability: u32) {
        match IMPLIED.get(capability as usize) {
            Some(&bits @ 1..) => self.capabilities[0] |= bits,
            _ => self.declare_any(capability),
        }
    }

    /// Recurses only as deep as the grammar's capabilities imply each other.
    #[inline(never)]
    fn declare_any(&mut self, capability: u32) {
        if let Some(known) = Kind::Capability.enumerant(capability) {
            self.capabilities[capability as usize / 64] |= 1 << (capability % 64);
            known.needs.capabilities.iter().for_each(|&implied| self.declare(implied));
        }
    }
}

impl<'a> Validator<'a> {
    pub(super) fn collect_features(&mut self) {
        let (mut end, mut first_extension) = (0, usize::MAX);
        for inst in self.insts {
            match inst.op {
                Op::Capability => self.features.declare(self.arg(inst, 0)),
                Op::ConditionalCapabilityINTEL => self.features.declare(self.arg(inst, 1)),
                Op::Extension | Op::ConditionalExtensionINTEL => first_extension = first_extension.min(end),
                _ => break,
            }
            end += 1;
        }
        self.features.extensions = &self.insts[first_extension.min(end)..end];
    }

    fn extension_names(&self) -> impl Iterator<Item = &'a [u32]> {
        self.features.extensions.iter().filter_map(|inst| match inst.op {
            Op::Extension => Some(self.args(inst)),
            Op::ConditionalExtensionINTEL => Some(&self.args(inst)[1..]),
            _ => None,
        })
    }

    /// Whether the capability is declared, directly or through one that implies it.
    #[inline]
    pub fn has(&self, capability: u32) -> bool {
        self.features.capabilities.get(capability as usize / 64).is_some_and(|word| word >> (capability % 64) & 1 != 0)
    }

    #[inline]
    pub fn has_any(&self, capabilities: &[u32]) -> bool {
        capabilities.iter().any(|&capability| self.has(capability))
    }

    pub fn has_any_extension(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has_extension(name))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        if self.features.extensions.len() <= FEW {
            return self.extension_names().any(|words| string_is(words, name));
        }
        self.rare().extensions.get_or_init(|| self.extension_names().map(decode_string).collect()).contains(name)
    }
}
