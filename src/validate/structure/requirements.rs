//! The capabilities, extensions and versions that the grammar asks for each opcode and enumerant.

use super::Version;
use crate::grammar::{Category, Enumerant, GroupOperation, KINDS, NEVER, Needs, OPS, table};
use crate::validate::prelude::*;

pub struct Requirements {
    /// A bit for each opcode that is basic or was looked at already.
    seen: [u64; OPS.len().div_ceil(64)],
    /// For each kind of operand, the values under 63 that are basic or were looked at already. The last bit stands for
    /// all higher ones, and is set only for a kind that is no enumeration.
    seen_values: [u64; KINDS.len()],
}

/// Whether every module may use it, or with `is_shader`, every module with the capability `Shader`.
const fn is_basic(needs: &Needs, is_shader: bool) -> bool {
    let enabled = match needs.capabilities {
        [] => true,
        [Capability::Shader | Capability::Matrix, ..] => is_shader,
        _ => false,
    };
    enabled && is_in_every_version(needs)
}

const fn is_in_every_version(needs: &Needs) -> bool {
    needs.version == version(1, 0) && needs.last_version == NEVER
}

/// These are members of `gl_PerVertex` whether or not a shader uses them.
const fn is_always_allowed(kind: Kind, value: u32) -> bool {
    matches!((kind, value), (Kind::BuiltIn, BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance))
}

const fn basics(is_shader: bool) -> Requirements {
    let (mut seen, mut at) = ([0; OPS.len().div_ceil(64)], 0);
    while at < OPS.len() {
        seen[at / 64] |= (is_basic(&OPS[at].needs, is_shader) as u64) << (at % 64);
        at += 1;
    }
    let seen_values = table!(KINDS, 0, |kind| {
        let is_enumeration = matches!(kind.category, Category::Enum | Category::Mask);
        let (mut basic, mut rest) = (if is_enumeration { 0 } else { u64::MAX }, kind.enumerants);
        while let [known @ Enumerant { value: ..63, .. }, others @ ..] = rest {
            let depends_on_api = matches!((kind.kind, known.value), (Kind::Decoration, Decoration::FPRoundingMode));
            let is_exempt = is_always_allowed(kind.kind, known.value);
            // What a capability lists, it declares.
            let implies = matches!(kind.kind, Kind::Capability) && is_in_every_version(&known.needs);
            basic |= (((is_exempt || implies || is_basic(&known.needs, is_shader)) && !depends_on_api) as u64)
                << known.value;
            rest = others;
        }
        basic
    });
    Requirements { seen, seen_values }
}

impl Requirements {
    pub fn new(v: &Validator) -> Requirements {
        if v.has(Capability::Shader) { const { basics(true) } } else { const { basics(false) } }
    }

    /// Whether the opcode itself needs no more checks.
    #[inline]
    pub fn is_settled(&self, op: Op) -> bool {
        self.seen[op as usize / 64] >> (op as usize % 64) & 1 != 0
    }

    /// Whether an operand needs no more checks.
    #[inline(always)]
    pub fn is_settled_operand(&self, kind: Kind, word: u32) -> bool {
        self.seen_values[kind as usize] >> word.min(63) & 1 != 0
    }

    #[inline]
    pub fn check(&mut self, v: &Validator, inst: &Inst) -> Result<()> {
        let is_new = !self.is_settled(inst.op);
        if is_new {
            self.seen[inst.op as usize / 64] |= 1 << (inst.op as usize % 64);
            check_opcode_capability(v, inst)?;
        }
        for (&word, &kind) in v.args(inst).iter().zip(v.module.arg_kinds(inst)) {
            if !self.is_settled_operand(kind, word) {
                self.seen_values[kind as usize] |= 1 << word.min(63) & u64::MAX >> 1;
                check_word(v, inst, kind, word)?;
            }
        }
        if is_new { check_opcode_version(v, inst) } else { Ok(()) }
    }
}

fn capability_names(capabilities: &[u32]) -> String {
    capabilities.iter().map(|&capability| Kind::Capability.name_of(capability)).collect::<Vec<_>>().join(" or ")
}

#[inline(never)]
fn check_opcode_capability(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, needs) = (inst.op, &inst.op.info().needs);
    let is_reserved = matches!(
        op,
        Op::ImageSparseSampleProjImplicitLod
            | Op::ImageSparseSampleProjExplicitLod
            | Op::ImageSparseSampleProjDrefImplicitLod
            | Op::ImageSparseSampleProjDrefExplicitLod
    );
    require!(v, inst, !is_reserved, InvalidBinary, "{op} is reserved, and no module may use it");
    let from_amd_ballot = || needs.extensions == [AMD_BALLOT] && v.has_extension(AMD_BALLOT);
    let enabled = needs.capabilities.is_empty() || v.has_any(needs.capabilities) || from_amd_ballot();
    require!(v, inst, enabled, InvalidCapability, "{op} needs the capability {}", capability_names(needs.capabilities));
    Ok(())
}

/// This extension enables its group instructions and their operations without a capability.
const AMD_BALLOT: &str = "SPV_AMD_shader_ballot";

#[inline(never)]
fn check_opcode_version(v: &Validator, inst: &Inst) -> Result<()> {
    let (op, needs) = (inst.op, &inst.op.info().needs);
    // A capability has a version of its own, and it was checked. OpTerminateInvocation is newer than its capability.
    let by_capability = !needs.capabilities.is_empty() && op != Op::TerminateInvocation;
    if v.version <= needs.last_version
        && (by_capability || v.version >= needs.version || v.has_any_extension(needs.extensions))
    {
        return Ok(());
    }
    if needs.version == NEVER && !needs.extensions.is_empty() {
        fail!(v, inst, MissingExtension, "{op} {}", shortfall(v, needs));
    }
    fail!(v, inst, WrongVersion, "{op} {}", shortfall(v, needs))
}

/// What the module would have to declare.
fn shortfall(v: &Validator, needs: &Needs) -> String {
    let (found, first, extensions) = (Version(v.version), Version(needs.version), needs.extensions.join(" or "));
    match (needs.version, needs.extensions) {
        _ if v.version > needs.last_version => {
            format!("was removed after SPIR-V {}, and this module is SPIR-V {found}", Version(needs.last_version))
        }
        (NEVER, []) => "is reserved".into(),
        (NEVER, _) => format!("needs OpExtension {extensions}"),
        (_, []) => format!("needs SPIR-V {first}, but this module is SPIR-V {found}"),
        _ => format!("needs SPIR-V {first} or OpExtension {extensions}, but this module is SPIR-V {found}"),
    }
}

#[inline(never)]
fn check_word(v: &Validator, inst: &Inst, kind: Kind, word: u32) -> Result<()> {
    if kind.info().category == Category::Enum {
        return check_enumerant(v, inst, kind, word);
    }
    let mut bits = word;
    while bits != 0 {
        check_enumerant(v, inst, kind, 1 << bits.trailing_zeros())?;
        bits &= bits - 1;
    }
    Ok(())
}

fn check_enumerant(v: &Validator, inst: &Inst, kind: Kind, value: u32) -> Result<()> {
    let Some(known) = kind.enumerant(value) else { return Ok(()) };
    let (needs, name) = (&known.needs, known.name);
    let capabilities = match (kind, value) {
        (Kind::GroupOperation, ..=GroupOperation::ExclusiveScan) if v.has_extension(AMD_BALLOT) => return Ok(()),
        (Kind::Decoration, Decoration::FPRoundingMode) if v.is_vulkan => STORAGE_16_BIT,
        (Kind::Capability, _) => &[],
        _ => needs.capabilities,
    };
    if !capabilities.is_empty() && !v.has_any(capabilities) {
        fail!(
            v,
            inst,
            InvalidCapability,
            "{} {name} needs the capability {}",
            kind.info().name,
            capability_names(capabilities)
        );
    }
    if (needs.version..=needs.last_version).contains(&v.version) {
        return Ok(());
    }
    if v.version > needs.last_version || (needs.version != NEVER && needs.extensions.is_empty()) {
        fail!(v, inst, WrongVersion, "{} {name} {}", kind.info().name, shortfall(v, needs));
    }
    let enabled = needs.extensions.is_empty() || v.has_any_extension(needs.extensions);
    require!(v, inst, enabled, MissingExtension, "{} {name} {}", kind.info().name, shortfall(v, needs));
    Ok(())
}
