//! Removes the writes to `Private` and `Workgroup` variables whose content no result depends on.
//!
//! Each variable is unread until a function needs it for anything but a write, or for a write that is needed. That makes
//! its writes in other functions needed too, so functions are looked at again until nothing changes.

use super::code::{DeadCode, Reach};
use crate::analysis::memory::is_workgroup_block;
use crate::ir::view::AnyVariable;
use crate::ir::{Decoration, Func, Ir, Marks, Section, StorageClass, Value};

/// If reads are still spreading from function to function after this many rounds, all variables stay.
const MAX_ROUNDS: usize = 16;
const REACH: Reach = Reach { lanes: false, statements: true };

impl DeadCode {
    /// Gives the functions that it changed. They must have no unreachable code.
    #[inline]
    pub fn remove_unread_writes(&mut self, ir: &mut Ir) -> Vec<Func> {
        let mut writers: Vec<Func> = Vec::new();
        if ir.may_have_variable(StorageClass::Private) || ir.may_have_variable(StorageClass::Workgroup) {
            writers = self.find_unread(ir);
            writers.iter().for_each(|&func| self.run(ir, func, REACH));
            self.unread.clear();
        }
        writers
    }

    /// Fills `unread`, and gives the functions that write those variables.
    #[inline(never)]
    fn find_unread(&mut self, ir: &mut Ir) -> Vec<Func> {
        let variables = self.start_unread(ir);
        let blocks: Vec<Value> = variables.iter().copied().filter(|&id| is_workgroup_block(ir, id)).collect();
        let mut writers = if variables.is_empty() { Vec::new() } else { ir.bodies() };
        for _ in 0..MAX_ROUNDS {
            // Each function, with the variables that it writes and that were still unread when it was done.
            let mut writes: Vec<(Func, Value)> = Vec::new();
            self.forget_marks(ir);
            for &func in &writers {
                let cfg = ir.cfg(func);
                self.find_live(ir, &cfg, REACH);
                writes.extend(self.written.iter().filter(|&&id| !self.is_live(ir.def(id))).map(|&id| (func, id)));
            }
            variables.iter().for_each(|&id| self.unread.set(id, self.unread.get(id) && !self.is_live(ir.def(id))));
            // The blocks in workgroup memory overlap, so one that is read stands for all.
            if blocks.iter().any(|&id| !self.unread.get(id)) {
                blocks.iter().for_each(|&id| self.unread.set(id, false));
            }
            writers = writes.iter().map(|write| write.0).collect();
            writers.dedup();
            if writes.iter().all(|write| self.unread.get(write.1)) {
                return writers;
            }
        }
        Vec::new()
    }

    /// Gives the variables of the two classes, and takes each for unread unless something outside functions may read it.
    fn start_unread(&mut self, ir: &Ir) -> Vec<Value> {
        let mut variables: Vec<Value> = Vec::new();
        for inst in ir.section(Section::Globals).filter(|&inst| !ir[inst].op.is_type() && !ir.is_debug(inst)) {
            if !variables.is_empty() {
                ir.ids(inst).for_each(|operand| self.unread.set(operand, false));
            }
            if let Some(AnyVariable { result: id, class: StorageClass::Private | StorageClass::Workgroup, .. }) =
                AnyVariable::at(ir, inst)
            {
                let is_visible =
                    ir.marks(id).intersects(Marks::BUILT_IN) || ir.has_decoration(id, Decoration::LinkageAttributes);
                self.unread.set(id, !is_visible);
                variables.push(id);
            }
        }
        variables
    }
}
