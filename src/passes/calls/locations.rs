//! Records in the scopes of inlined code where it was called from.

use crate::grammar::Op;
use crate::ir::view::{DebugInlinedAt, DebugScope, Line};
use crate::ir::{Builder, Id, Inst, Ir, Loc, Location, Section, ShaderDebugInfo};
use crate::support::tables::SideMap;

/// Longer chains of inlined-at are cut, as each call copies them.
const MAX_CHAIN: usize = 64;

/// The operand of a `DebugLine` that gives its first line.
const FIRST_LINE: usize = 3;

/// The locations of one inlined body.
#[derive(Default)]
pub struct Relocation {
    call: Location,
    /// The `DebugInlinedAt` of the call, once a scope needs it.
    inlined_at: Option<Id>,
    /// From a location in the body to its copy.
    locs: SideMap<Loc, Loc>,
    /// From a `DebugScope` in the body to its copy.
    scopes: SideMap<Inst, Inst>,
    /// From a link of a chain in the body to its copy, which ends at the call.
    links: SideMap<Id, Id>,
}

impl Relocation {
    pub fn start(&mut self, ir: &Ir, call: Inst) {
        (self.call, self.inlined_at) = (ir.location(call), None);
        self.locs.clear();
        self.scopes.clear();
        self.links.clear();
    }

    pub fn is_needed(&self) -> bool {
        self.call.scope.is_some()
    }

    pub fn relocate(&mut self, ir: &mut Ir, inst: Inst) {
        let (old, location) = (ir[inst].loc, ir.location(inst));
        let placed = |scope: Option<Inst>| scope.filter(|&scope| ir.is_placed(scope));
        let (Some(_), Some(scope)) = (placed(self.call.scope), placed(location.scope)) else { return };
        let new = self.locs.get(old).or_else(|| {
            let scope = Some(self.scope(ir, scope)?);
            let new = ir.add_location(Location { scope, ..location });
            self.locs.insert(old, new);
            Some(new)
        });
        if let Some(new) = new {
            ir.set_loc(inst, new);
        }
    }

    /// A scope like `old`, that is inlined at the call.
    fn scope(&mut self, ir: &mut Ir, old: Inst) -> Option<Inst> {
        self.scopes.get(old).or_else(|| {
            let (DebugScope { import, scope, inlined_at, .. }, ty) = (DebugScope::at(ir, old)?, ir[old].ty());
            let operands = (import, ShaderDebugInfo::DebugScope, scope, self.chain(ir, inlined_at)?);
            let new = Builder::in_section(Section::Markers).inst(ir, Op::ExtInst, ty, operands);
            self.scopes.insert(old, new);
            Some(new)
        })
    }

    /// A chain of inlined-at like the one from `first`, that goes on to the call.
    fn chain(&mut self, ir: &mut Ir, first: Option<Id>) -> Option<Id> {
        let (mut missing, mut next) = (Vec::new(), first);
        while let Some(link) = next.and_then(|id| DebugInlinedAt::of(ir, id))
            && self.links.get(link.result).is_none()
            && missing.len() < MAX_CHAIN
        {
            missing.push(link);
            next = link.outer;
        }
        let mut rest = next.and_then(|id| self.links.get(id)).or_else(|| self.call_link(ir))?;
        for link in missing.iter().rev() {
            rest = ir.add_debug(link.import, ShaderDebugInfo::DebugInlinedAt, (link.line, link.scope, rest));
            self.links.insert(link.result, rest);
        }
        Some(rest)
    }

    /// The `DebugInlinedAt` of the call. Its line is 0 if the call has none.
    fn call_link(&mut self, ir: &mut Ir) -> Option<Id> {
        if self.inlined_at.is_none() {
            let DebugScope { import, scope, inlined_at: outer, .. } = DebugScope::at(ir, self.call.scope?)?;
            let debug_line = self.call.debug_line.and_then(|marker| ir.debug_number_at(marker, FIRST_LINE));
            let line = debug_line.or_else(|| Some(Line::at(ir, self.call.line?)?.line));
            let line = ir.debug_number(import, line.unwrap_or(0));
            self.inlined_at = Some(ir.add_debug(import, ShaderDebugInfo::DebugInlinedAt, (line, scope, outer)));
        }
        self.inlined_at
    }
}
