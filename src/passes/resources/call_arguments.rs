//! `--fix-func-call-param`: a pointer argument must be a variable, so an access chain is copied in and out of one.

use rustc_hash::FxHashMap;

use crate::analysis::memory::{self, Memory};
use crate::edit::copy_value::Copier;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Call, Function, FunctionType};
use crate::ir::{Builder, Field, Inst, Ir, StorageClass, Type, Value};
use crate::passes::Run;

pub fn fix(ir: &mut Ir, run: &mut Run) -> Result<()> {
    if ir.has_physical_addresses() {
        run.warn("nothing is copied, as any address may be an argument and lead to the memory around it");
        return Ok(());
    }
    let mut copier = Copier::default();
    for func in ir.bodies() {
        for call in ir.code(func).filter_map(|inst| Call::at(ir, inst)).collect::<Vec<_>>() {
            let following = ir.next(call.inst);
            let mut locals = FxHashMap::<Value, Value>::default();
            for ChainArgument { field, chain, parameter, outer, inner } in chain_arguments(ir, call) {
                if ir.contains_type(inner, |ty| cannot_be_copied(ir.op_of(ty))) {
                    run.warn(format_args!("{} stays an argument, as it cannot be copied", ir.describe(chain)));
                    continue;
                }
                // A chain that is passed twice is still one place in memory.
                if let Some(&local) = locals.get(&chain) {
                    ir.set(call.inst, field, local);
                    continue;
                }
                let start = Builder::at_start(ir.entry_block(func));
                let local = start.carrying(chain).variable(ir, StorageClass::Function, inner);
                ir.set_type(ir.def(local), parameter);
                ir.set(call.inst, field, local);
                locals.insert(chain, local);
                let is_writable = memory::of_root(ir, memory::root(ir, chain)) != Memory::ReadOnly;
                let mut copy = |(from, from_type): (Value, Type), (to, to_type): (Value, Type), anchor: Inst| {
                    let value = Builder::before(anchor).carrying(chain).load(ir, from_type, from);
                    let Some(value) = copier.copy_as(ir, value, to_type, anchor) else {
                        return Err(run.error(format!("{} does not fit its parameter", ir.describe(chain))));
                    };
                    Builder::before(anchor).store(ir, to, value);
                    Ok(())
                };
                copy((chain, outer), (local, inner), call.inst)?;
                if is_writable {
                    copy((local, inner), (chain, outer), following)?;
                }
            }
        }
    }
    Ok(())
}

/// An access chain that is passed for a `Function` pointer.
struct ChainArgument {
    field: Field<Value>,
    chain: Value,
    parameter: Type,
    /// What the chain points to.
    outer: Type,
    /// What the parameter points to, which may lack the layout of `outer`.
    inner: Type,
}

fn chain_arguments(ir: &Ir, call: Call) -> Vec<ChainArgument> {
    let signature = Function::of(ir, call.function).and_then(|callee| FunctionType::of(ir, callee.signature));
    let Some(signature) = signature else { return Vec::new() };
    let fields = (Call::function.position() + 1..).map(Field::at);
    let passed = call.arguments(ir).zip(signature.parameters(ir)).zip(fields);
    let found = passed.filter_map(|((chain, parameter), field)| {
        let (outer, inner) = (ir.pointee_of(chain)?, ir.pointee(parameter)?);
        let takes_local = ir.storage_class(parameter) == Some(StorageClass::Function);
        (memory::is_chain(ir.op_of(chain)) && takes_local).then_some(ChainArgument {
            field,
            chain,
            parameter,
            outer,
            inner,
        })
    });
    found.collect()
}

fn cannot_be_copied(ty: Op) -> bool {
    matches!(ty, Op::TypeRayQueryKHR | Op::TypeHitObjectNV | Op::TypeHitObjectEXT)
}
