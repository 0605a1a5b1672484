//! SPIR-V's grammar as static tables: opcodes, operands, enumerants, extended instruction sets, and what each needs.
//!
//! Enumerants are `u32` constants in modules named for their kind (`StorageClass::Function`, `Glsl::Sqrt`), so they
//! match operand words directly.

mod generated;
mod groups;
mod parts;

pub use generated::values::*;
pub use generated::{Class, ExtSet, KINDS, Kind, LATEST_VERSION, OPS, Op, SETS, VENDORS};
pub use parts::Part;

pub const MAGIC: u32 = 0x0723_0203;
/// As a first version: in no core version. As a last version: never removed.
pub const NEVER: u32 = u32::MAX;

/// The header's version word.
pub const fn version(major: u32, minor: u32) -> u32 {
    major << 16 | minor << 8
}

/// What a module must declare to use an instruction or an enumerant. Any one of a list is enough.
#[derive(Debug)]
pub struct Needs {
    pub version: u32,
    pub last_version: u32,
    /// For a capability: the ones that it declares implicitly.
    pub capabilities: &'static [u32],
    pub extensions: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    One,
    Optional,
    Many,
}

#[derive(Debug)]
pub struct Operand {
    pub kind: Kind,
    pub quantifier: Quantifier,
    pub name: &'static str,
}

#[derive(Debug)]
pub struct OpInfo {
    pub op: Op,
    pub code: u16,
    /// With the `Op` prefix.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub class: Class,
    pub has_type: bool,
    pub has_result: bool,
    /// Those after the result type and the result.
    pub operands: &'static [Operand],
    pub needs: Needs,
}

impl OpInfo {
    /// `operands`, without those that an extended instruction's own grammar gives.
    #[inline]
    pub fn listed_operands(&self) -> &'static [Operand] {
        if self.op.is_ext_inst() { &self.operands[..2] } else { self.operands }
    }
}

/// A value of an enumeration, a bit of a mask, or an extended instruction.
#[derive(Debug)]
pub struct Enumerant {
    pub value: u32,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub operands: &'static [Operand],
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Id,
    Literal,
    Enum,
    Mask,
    Pair,
}

#[derive(Debug)]
pub struct KindInfo {
    pub kind: Kind,
    pub name: &'static str,
    pub category: Category,
    /// The halves of a pair.
    pub bases: &'static [Kind],
    /// Sorted by value.
    pub enumerants: &'static [Enumerant],
}

#[derive(Debug)]
pub struct SetInfo {
    pub set: ExtSet,
    /// The name in `OpExtInstImport`, or its prefix if this ends with a dot.
    pub import: &'static str,
    /// Sorted by number.
    pub instructions: &'static [Enumerant],
}

/// The length of a table of 64-bit words with a bit for each capability.
pub const CAPABILITY_WORDS: usize = KINDS[Kind::Capability as usize].enumerants.last().unwrap().value as usize / 64 + 1;

static OP_BY_CODE: [Option<Op>; generated::OPCODE_LIMIT] = {
    let mut table = [None; generated::OPCODE_LIMIT];
    let mut at = 0;
    while at < OPS.len() {
        table[OPS[at].code as usize] = Some(OPS[at].op);
        at += 1;
    }
    table
};

/// Builds a table at compile time, with one entry for each row of `OPS` or `KINDS`.
macro_rules! table {
    ($rows:expr, $empty:expr, |$row:ident| $entry:expr) => {{
        let mut table = [$empty; $rows.len()];
        let mut at = 0;
        while at < table.len() {
            let $row = &$rows[at];
            table[at] = $entry;
            at += 1;
        }
        table
    }};
}
pub(crate) use table;

static ENUMERATIONS: [bool; KINDS.len()] =
    table!(KINDS, false, |kind| matches!(kind.category, Category::Enum | Category::Mask));

/// The facts of [`OPS`] that hot paths read, packed into few cache lines.
#[derive(Clone, Copy)]
struct Brief {
    code: u16,
    class: Class,
    has_result: bool,
}

static BRIEFS: [Brief; OPS.len()] = table!(OPS, Brief { code: 0, class: Class::Reserved, has_result: false }, |info| {
    Brief { code: info.code, class: info.class, has_result: info.has_result }
});

impl Op {
    #[inline]
    pub fn from_code(code: u32) -> Option<Op> {
        *OP_BY_CODE.get(code as usize)?
    }

    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &OPS[self as usize]
    }

    #[inline]
    pub fn code(self) -> u32 {
        BRIEFS[self as usize].code.into()
    }

    #[inline]
    pub fn class(self) -> Class {
        BRIEFS[self as usize].class
    }

    #[inline]
    pub fn has_result(self) -> bool {
        BRIEFS[self as usize].has_result
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

#[inline]
fn find(sorted: &'static [Enumerant], value: u32) -> Option<&'static Enumerant> {
    // Most enumerations start nearly dense, where a value is its own index or a little over it.
    let near = sorted.get(..=value as usize).and_then(|start| start.iter().rev().take(4).find(|e| e.value == value));
    near.or_else(|| sorted.binary_search_by_key(&value, |e| e.value).ok().map(|at| &sorted[at]))
}

impl Kind {
    #[inline]
    pub fn info(self) -> &'static KindInfo {
        &KINDS[self as usize]
    }

    /// Whether a word of this kind uses an id. A result defines one, so it does not count.
    #[inline]
    pub const fn is_id(self) -> bool {
        matches!(self, Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics | Kind::IdResultType)
    }

    /// Whether a word of this kind is an enumerant or a mask of them.
    #[inline]
    pub fn is_enumeration(self) -> bool {
        ENUMERATIONS[self as usize]
    }

    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        find(self.info().enumerants, value)
    }

    /// The enumerant's name, for messages.
    pub fn name_of(self, value: u32) -> &'static str {
        self.enumerant(value).map_or("(unknown)", |e| e.name)
    }

    /// As [`Kind::name_of`], but looks the name up only if it is shown.
    #[inline]
    pub fn named(self, value: u32) -> Named {
        Named(self, value)
    }
}

#[derive(Clone, Copy)]
pub struct Named(Kind, u32);

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.name_of(self.1))
    }
}

impl ExtSet {
    pub fn from_import(name: &str) -> Option<ExtSet> {
        let matches = |import: &str| if import.ends_with('.') { name.starts_with(import) } else { name == import };
        SETS.iter().find(|info| matches(info.import)).map(|info| info.set)
    }

    pub fn info(self) -> &'static SetInfo {
        &SETS[self as usize]
    }

    #[inline]
    pub fn instruction(self, number: u32) -> Option<&'static Enumerant> {
        find(self.info().instructions, number)
    }

    #[inline]
    pub fn is_non_semantic(self) -> bool {
        use ExtSet::*;
        matches!(
            self,
            ShaderDebugInfo
                | GraphDebugInfo
                | ClspvReflection
                | VkspReflection
                | DebugBreak
                | DebugPrintf
                | OtherNonSemantic
        )
    }

    /// Whether the set describes source code: scopes, types and variables.
    #[inline]
    pub fn is_debug_info(self) -> bool {
        matches!(self, ExtSet::DebugInfo | ExtSet::ClDebugInfo | ExtSet::ShaderDebugInfo)
    }
}
