//! `--fix-func-call-param`: a pointer argument must be a variable, so an access chain is copied in and out of one.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::{Memory, MemoryKinds, is_chain, root};
use crate::edit::copy_value::Copier;
use crate::error::Result;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Id, Inst, Ir};
use crate::passes::Run;

pub fn fix(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if ir.has_physical_addresses() {
        run.warn("nothing is copied, as any address may be an argument and lead to the memory around it");
        return Ok(());
    }
    let (mut memory, mut copier) = (MemoryKinds::default(), Copier::default());
    for func in ir.bodies() {
        for call in ir.code(func).filter(|&inst| ir[inst].op == Op::FunctionCall).collect::<Vec<Inst>>() {
            let (signature, following) = (ir.arg_of(ir.arg(call, 0), 1), ir.next(call));
            let mut locals = FxHashMap::<Id, Id>::default();
            for at in 1..ir.arg_count(call) {
                let (chain, parameter) = (ir.arg(call, at), ir.arg_of(signature, at));
                let (outer, inner) = (ir.pointee(ir.type_of(chain)), ir.pointee(parameter));
                let takes_local = ir.storage_class(parameter) == Some(StorageClass::Function);
                if !is_chain(ir.op_of(chain)) || !takes_local || outer == 0 || inner == 0 {
                    continue;
                }
                if ir.contains_type(inner, |ty| cannot_be_copied(ir.op_of(ty))) {
                    run.warn(format_args!("{} stays an argument, as it cannot be copied", ir.describe(chain)));
                    continue;
                }
                // A chain that is passed twice is still one place in memory.
                if let Some(&local) = locals.get(&chain) {
                    ir.set_arg(call, at, local);
                    continue;
                }
                let local = ir.add_local(func, inner);
                ir.set_type(ir.def(local), parameter);
                ir.set_arg(call, at, local);
                locals.insert(chain, local);
                let is_writable = memory.of_root(ir, root(ir, chain)) != Memory::ReadOnly;
                let back = is_writable.then_some((local, chain, following));
                for (from, to, anchor) in [(chain, local, call)].into_iter().chain(back) {
                    let value = ir.insert_before(anchor, Op::Load, ir.pointee(ir.type_of(from)), &[from]);
                    let Some(value) = copier.copy_as(ir, value, ir.pointee(ir.type_of(to)), anchor) else {
                        return Err(run.error(format!("{} does not fit its parameter", ir.describe(chain))));
                    };
                    ir.insert_before(anchor, Op::Store, 0, &[to, value]);
                }
            }
        }
    }
    Ok(())
}

fn cannot_be_copied(ty: Op) -> bool {
    matches!(ty, Op::TypeRayQueryKHR | Op::TypeHitObjectNV | Op::TypeHitObjectEXT)
}
