//! Records in the scopes of inlined code where it was called from.

use crate::grammar::{Op, ShaderDebugInfo};
use crate::ir::{Id, Inst, Ir, Loc, Location, Section, SideTable};

/// Longer chains of inlined-at are cut, as each call copies them.
const MAX_CHAIN: usize = 64;

/// The locations of one inlined body.
#[derive(Default)]
pub struct Relocation {
    call: Location,
    /// The `DebugInlinedAt` of the call, once a scope needs it.
    inlined_at: Id,
    locs: SideTable<Loc>,
    scopes: SideTable<Inst>,
    /// From a link of a chain in the body to its copy, which ends at the call.
    links: SideTable<Id>,
}

impl Relocation {
    pub fn start(&mut self, ir: &Ir, call: Inst) {
        (self.call, self.inlined_at) = (ir.location(call), 0);
        self.locs.clear();
        self.scopes.clear();
        self.links.clear();
    }

    pub fn is_needed(&self) -> bool {
        self.call.scope != Inst::NONE
    }

    pub fn relocate(&mut self, ir: &mut Ir, inst: Inst) {
        let (old, location) = (ir[inst].loc, ir.location(inst));
        if !ir.is_placed(self.call.scope) || !ir.is_placed(location.scope) {
            return;
        }
        if self.locs.get(old.index()) == Loc::NONE {
            let scope = self.scope(ir, location.scope);
            self.locs.set(old.index(), ir.add_location(Location { scope, ..location }));
        }
        ir.set_loc(inst, self.locs.get(old.index()));
    }

    fn scope(&mut self, ir: &mut Ir, old: Inst) -> Inst {
        if self.scopes.get(old.index()) == Inst::NONE {
            let args = [ir.arg(old, 0), ShaderDebugInfo::DebugScope, ir.arg(old, 2), self.chain(ir, ir.arg(old, 3))];
            self.scopes.set(old.index(), ir.add(Section::Markers, Op::ExtInst, ir[old].ty, &args));
        }
        self.scopes.get(old.index())
    }

    /// A chain of inlined-at like the one from `first`, that goes on to the call.
    fn chain(&mut self, ir: &mut Ir, first: Id) -> Id {
        let (mut missing, mut link) = (Vec::new(), first);
        let is_link = |ir: &Ir, link: Id| ir.debug_op(ir.def(link)) == Some(ShaderDebugInfo::DebugInlinedAt);
        while is_link(ir, link) && self.links.get(link) == 0 && missing.len() < MAX_CHAIN {
            missing.push(link);
            link = ir.arg_of(link, 4);
        }
        let mut rest = if self.links.get(link) != 0 { self.links.get(link) } else { self.call_link(ir) };
        for &link in missing.iter().rev() {
            let operands = [ir.arg_of(link, 2), ir.arg_of(link, 3), rest];
            rest = ir.add_debug(ir.arg_of(link, 0), ShaderDebugInfo::DebugInlinedAt, &operands);
            self.links.set(link, rest);
        }
        rest
    }

    fn call_link(&mut self, ir: &mut Ir) -> Id {
        if self.inlined_at == 0 {
            let Location { line, debug_line, scope } = self.call;
            let (import, outer) = (ir.arg(scope, 0), ir.arg(scope, 3));
            let line = ir.debug_number(import, ir.debug_number_at(debug_line, 3).unwrap_or(ir.arg(line, 1)));
            let operands = [line, ir.arg(scope, 2), outer];
            self.inlined_at =
                ir.add_debug(import, ShaderDebugInfo::DebugInlinedAt, &operands[..2 + usize::from(outer != 0)]);
        }
        self.inlined_at
    }
}
