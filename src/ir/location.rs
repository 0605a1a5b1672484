//! Lines and scopes. Each instruction carries its own, so removing or moving one never changes another's.
//!
//! The reader takes the *markers* (`OpLine`, `DebugLine`, `DebugScope` and their opposites) out of the code, and the
//! writer puts in those that the code then needs.

use super::{Inst, Ir, Section};
use crate::grammar::{ExtSet, Op, ShaderDebugInfo};

/// A handle to a [`Location`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc(pub(super) u32);

impl Loc {
    pub const NONE: Loc = Loc(0);

    /// A small number, for tables by location.
    pub fn index(self) -> u32 {
        self.0
    }
}

/// The markers in force at an instruction. Each is in [`Section::Markers`], or is [`Inst::NONE`] or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// An `OpLine`.
    pub line: Inst,
    /// A `DebugLine`.
    pub debug_line: Inst,
    /// A `DebugScope`, with its inlined-at.
    pub scope: Inst,
}

impl Location {
    pub fn markers(self) -> [Inst; 3] {
        [self.scope, self.line, self.debug_line]
    }

    /// Takes in a marker, as a reader of the binary would.
    pub(super) fn apply(&mut self, ir: &Ir, marker: Inst) {
        match (ir[marker].op, ir.arg(marker, 1)) {
            (Op::Line, _) => self.line = marker,
            (Op::NoLine, _) => self.line = Inst::NONE,
            (Op::ExtInst, ShaderDebugInfo::DebugLine) => self.debug_line = marker,
            (Op::ExtInst, ShaderDebugInfo::DebugNoLine) => self.debug_line = Inst::NONE,
            (Op::ExtInst, ShaderDebugInfo::DebugScope) => self.scope = marker,
            (Op::ExtInst, ShaderDebugInfo::DebugNoScope) => self.scope = Inst::NONE,
            _ => {}
        }
    }
}

/// The markers that stood right before an instruction of the input, redundant ones included.
#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    pub markers: std::ops::Range<u32>,
    /// [`Inst::NONE`] for those that end the module.
    pub before: Inst,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Locations {
    /// `Loc(n)` is entry `n - 1`.
    pub entries: Vec<(Location, Run)>,
    /// Whether to write only the markers that the code needs, rather than each run as it was read.
    pub minimal: bool,
}

pub(super) fn is_marker(op: Op, set: Option<ExtSet>, number: u32) -> bool {
    use ShaderDebugInfo::*;
    matches!(
        (op, set, number),
        (Op::Line | Op::NoLine, ..)
            | (Op::ExtInst, Some(ExtSet::ShaderDebugInfo), DebugLine | DebugNoLine)
            | (Op::ExtInst, Some(ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo), DebugScope | DebugNoScope)
    )
}

impl Ir {
    /// The instruction's markers. A name or a decoration has none.
    #[inline]
    pub fn location(&self, inst: Inst) -> Location {
        let loc = if self.is_attachment(inst) { Loc::NONE } else { self[inst].loc };
        self.locations.entries.get(loc.0.wrapping_sub(1) as usize).map_or_else(Location::default, |entry| entry.0)
    }

    pub fn add_location(&mut self, location: Location) -> Loc {
        self.locations.entries.push((location, Run::default()));
        Loc(self.locations.entries.len() as u32)
    }

    pub fn set_loc(&mut self, inst: Inst, loc: Loc) {
        if inst != Inst::NONE && !self.is_attachment(inst) {
            self.data_mut(inst).loc = loc;
        }
    }

    /// Whether any instruction may have a line or a scope.
    pub fn has_locations(&self) -> bool {
        self.section(Section::Markers).next().is_some()
    }

    /// From now on, a marker that repeats what is already in force is not written.
    pub fn drop_redundant_markers(&mut self) {
        self.locations.minimal = true;
    }
}
