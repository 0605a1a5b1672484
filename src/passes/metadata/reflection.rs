//! `--strip-debug-keep-reflection`: the names that an engine looks up are those of what it can see from outside.

use rustc_hash::FxHashSet;

use super::strip::debug_but_names;
use crate::error::Result;
use crate::ir::view::AnyVariable;
use crate::ir::{Id, Inst, Ir, Marks, Section, StorageClass};
use crate::passes::Run;

pub fn strip_the_rest(ir: &mut Ir, _: &mut Run) -> Result<()> {
    let mut work: Vec<Inst> = ir.section(Section::Globals).filter(|&inst| is_seen_outside(ir, inst)).collect();
    let mut reflected: FxHashSet<Id> = work.iter().filter_map(|&inst| ir[inst].result()).collect();
    while let Some(inst) = work.pop() {
        let types = ir.ids(inst).filter(|&id| ir.op_of(id).is_type()).chain(ir[inst].ty().map(Id::from));
        work.extend(types.filter(|&ty| reflected.insert(ty)).map(|ty| ir.def(ty)));
    }
    debug_but_names(ir, |id| reflected.contains(&id))
}

/// A block counts with no variable too, as one may be reached by its address or through a heap.
fn is_seen_outside(ir: &Ir, inst: Inst) -> bool {
    match AnyVariable::at(ir, inst) {
        Some(variable) => !matches!(variable.class, StorageClass::Private | StorageClass::Workgroup),
        None => ir[inst].op.is_spec_constant() || ir.result_marks(inst).intersects(Marks::BLOCK | Marks::BUFFER_BLOCK),
    }
}
