//! Lines and scopes. Each instruction carries its own, so removing or moving one never changes another's.
//!
//! The reader takes the *markers* (`OpLine`, `DebugLine`, `DebugScope` and their opposites) out of the code, and the
//! writer puts in those that the code then needs.

use super::{Inst, Ir, Loc, Section, ShaderDebugInfo};
use crate::grammar::{ExtSet, Op};

/// The markers in force at an instruction. Each is in [`Section::Markers`], or has been removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// An `OpLine`.
    pub line: Option<Inst>,
    /// A `DebugLine`.
    pub debug_line: Option<Inst>,
    /// A `DebugScope`, with its inlined-at.
    pub scope: Option<Inst>,
}

impl Location {
    pub fn markers(self) -> [Option<Inst>; 3] {
        [self.scope, self.line, self.debug_line]
    }

    /// Takes in a marker, as a reader of the binary would.
    pub(super) fn apply(&mut self, ir: &Ir, marker: Inst) {
        match (ir[marker].op, ir.required(marker, 1)) {
            (Op::Line, _) => self.line = Some(marker),
            (Op::NoLine, _) => self.line = None,
            (Op::ExtInst, ShaderDebugInfo::DebugLine) => self.debug_line = Some(marker),
            (Op::ExtInst, ShaderDebugInfo::DebugNoLine) => self.debug_line = None,
            (Op::ExtInst, ShaderDebugInfo::DebugScope) => self.scope = Some(marker),
            (Op::ExtInst, ShaderDebugInfo::DebugNoScope) => self.scope = None,
            _ => {}
        }
    }
}

/// The markers that stood right before an instruction of the input, redundant ones included.
#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    pub markers: std::ops::Range<u32>,
    /// `None` for those that end the module.
    pub before: Option<Inst>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Locations {
    /// `Loc(n)` is entry `n - 1`.
    pub entries: Vec<(Location, Run)>,
}

pub(super) fn is_marker(op: Op, set: Option<ExtSet>, number: ShaderDebugInfo) -> bool {
    use ShaderDebugInfo as Debug;
    matches!(
        (op, set, number),
        (Op::Line | Op::NoLine, ..)
            | (Op::ExtInst, Some(ExtSet::ShaderDebugInfo), Debug::DebugLine | Debug::DebugNoLine)
            | (
                Op::ExtInst,
                Some(ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo),
                Debug::DebugScope | Debug::DebugNoScope
            )
    )
}

impl Ir {
    /// The instruction's markers. A name or a decoration has none.
    #[inline]
    pub fn location(&self, inst: Inst) -> Location {
        let loc = if self.attached_to(inst).is_some() { Loc::default() } else { self[inst].loc };
        self.locations.entries.get(loc.0.wrapping_sub(1) as usize).map_or_else(Location::default, |entry| entry.0)
    }

    pub fn add_location(&mut self, location: Location) -> Loc {
        self.locations.entries.push((location, Run::default()));
        Loc(self.locations.entries.len() as u32)
    }

    pub fn set_loc(&mut self, inst: Inst, loc: Loc) {
        if inst != Inst::NONE && self.attached_to(inst).is_none() {
            self.data_mut(inst).loc = loc;
        }
    }

    /// Whether any instruction may have a line or a scope.
    pub fn has_locations(&self) -> bool {
        self.section(Section::Markers).next().is_some()
    }
}
