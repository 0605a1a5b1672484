//! Which lanes of its inputs a stage needs.

use super::varyings::Varying;
use crate::analysis::uses::Uses;
use crate::ir::view::Extract;
use crate::ir::{Inst, Ir, Value};
use crate::passes::dead::lanes::{self, ALL, Mask, bit};
use crate::support::tables::SideTable;

pub struct Reads {
    /// The parts of each value that are needed.
    masks: SideTable<Value, Mask>,
    uses: Uses,
}

impl Reads {
    /// Every instruction counts as needed, except those that only pass lanes on.
    pub fn new(ir: &Ir) -> Reads {
        let passes_lanes = |inst: Inst| lanes::operands(ir, inst, bit(0), |_, _| {});
        let roots = ir.all_code().filter(|&inst| !ir.is_debug(inst) && !passes_lanes(inst));
        let mut needs: Vec<(Value, Mask)> = roots.flat_map(|inst| ir.values(inst)).map(|value| (value, ALL)).collect();
        let mut masks = SideTable::<Value, Mask>::default();
        while let Some((value, more)) = needs.pop() {
            let (inst, mask) = (ir.def(value), masks.get(value) | more);
            if mask != masks.get(value) {
                masks.set(value, mask);
                if passes_lanes(inst) && !lanes::operands(ir, inst, mask, |operand, mask| needs.push((operand, mask))) {
                    needs.extend(ir.values(inst).map(|operand| (operand, ALL)));
                }
            }
        }
        Reads { masks, uses: Uses::new(ir) }
    }

    /// A mask for each leaf.
    pub fn of(&self, ir: &Ir, input: &Varying) -> Vec<Mask> {
        let mut needed = vec![0; input.leaves.len()];
        for load in &input.accesses.loads {
            // The loaded value and the parts that are extracted from it, each with its path.
            let mut todo = vec![(ir[load.inst].value(), Vec::new())];
            while let Some((value, path)) = todo.pop() {
                let inside = || load.pieces.iter().filter(|piece| piece.path.starts_with(&path));
                let around = load.pieces.iter().find_map(|piece| Some((piece, path.strip_prefix(&piece.path[..])?)));
                if let Some((piece, rest)) = around {
                    let mask = self.masks.get(value);
                    needed[piece.leaf] |= match piece.lane.or(rest.first().copied()) {
                        Some(lane) if mask != 0 => bit(lane),
                        _ => mask,
                    };
                    continue;
                }
                for user in self.uses.of(value).filter(|&user| !ir.is_debug(user)) {
                    match Extract::at(ir, user) {
                        Some(part) => todo.push((part.result, path.iter().copied().chain(part.path(ir)).collect())),
                        None => inside().for_each(|piece| needed[piece.leaf] = ALL),
                    }
                }
            }
        }
        needed.iter().zip(&input.leaves).map(|(mask, leaf)| mask & (bit(leaf.lanes) - 1)).collect()
    }
}
