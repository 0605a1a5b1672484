//! Records lines and scopes, so that a result has just the markers that its instructions need.

use super::build::{Bond, Builder};
use super::{ALWAYS, Markers, Node, Role};
use crate::grammar::Op;
use crate::ir::view::Extended;
use crate::ir::{Operand, Section, ShaderDebugInfo};

impl Builder<'_> {
    /// Each instruction needs the last marker of each kind in its block.
    pub fn add_markers(&mut self) {
        let (ir, mut in_force) = (self.ir, [ALWAYS; 3]);
        if !ir.has_locations() {
            return;
        }
        let kinds = |in_force: [Node; 3]| {
            Markers::all().iter().zip(in_force).filter(|&(_, marker)| marker != ALWAYS).map(|(kind, _)| kind).collect()
        };
        let mut first_markers: Option<Markers> = None;
        for node in 1..self.bonds.len() as Node {
            let inst = self.inst(node);
            if ir.is_in(inst, Section::Markers) {
                let kind = match ir.debug_op(inst) {
                    Some(ShaderDebugInfo::DebugScope | ShaderDebugInfo::DebugNoScope) => 0,
                    None => 1,
                    Some(_) => 2,
                };
                in_force[kind] = node;
                self.need_operands(node, inst);
                if let Some(extended) = Extended::at(ir, inst) {
                    self.template.marker_sets[kind] = [ir[inst].value_type().word(), extended.import.word()];
                    self.needs.push((ALWAYS, self.node(ir[inst].value_type())));
                }
                continue;
            }
            if self.bonds[node as usize] != Bond::Dropped && ir.attached_to(inst).is_none() && ir[inst].op != Op::Label
            {
                self.needs.extend(in_force.into_iter().filter(|&marker| marker != ALWAYS).map(|marker| (node, marker)));
            }
            if ir.block_of(inst).is_some() && !matches!(ir[inst].op, Op::Label | Op::Phi) {
                first_markers.get_or_insert(kinds(in_force));
            }
            if let Role::Ending(block) = self.template.facts[node as usize].role {
                let block = &mut self.template.blocks[block as usize];
                (block.first_markers, block.markers) = (first_markers.take().unwrap_or_default(), kinds(in_force));
            }
            if ir[inst].op.is_terminator() || ir[inst].op == Op::FunctionEnd {
                in_force = [ALWAYS; 3];
            }
        }
    }
}
