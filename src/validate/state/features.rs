//! The capabilities and extensions that a module declares.

use rustc_hash::FxHashSet;

use super::Validator;
use crate::binary::decode_string;
use crate::grammar::{Capability, KINDS, Kind};

/// The capabilities that allow 16-bit values in some storage class.
pub const STORAGE_16_BIT: &[u32] = &[
    Capability::StorageBuffer16BitAccess,
    Capability::UniformAndStorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
];

const CAPABILITY_WORDS: usize = KINDS[Kind::Capability as usize].enumerants.last().unwrap().value as usize / 64 + 1;

pub struct Features {
    capabilities: [u64; CAPABILITY_WORDS],
    extensions: FxHashSet<String>,
}

impl Default for Features {
    fn default() -> Features {
        Features { capabilities: [0; CAPABILITY_WORDS], extensions: FxHashSet::default() }
    }
}

impl Features {
    /// Recurses only as deep as the grammar's capabilities imply each other.
    pub fn declare(&mut self, capability: u32) {
        if let Some(known) = Kind::Capability.enumerant(capability) {
            self.capabilities[capability as usize / 64] |= 1 << (capability % 64);
            known.needs.capabilities.iter().for_each(|&implied| self.declare(implied));
        }
    }

    pub fn extend(&mut self, name: &[u32]) {
        self.extensions.insert(decode_string(name));
    }
}

impl Validator<'_> {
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
        self.features.extensions.contains(name)
    }
}
