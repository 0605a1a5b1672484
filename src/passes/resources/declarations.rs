//! Keeps interfaces and signatures in step with the variables and types that a pass splits or merges.

use crate::grammar::Op;
use crate::ir::view::FunctionType;
use crate::ir::{Handle, Inst, Ir, Operand, Type, Value};

/// The type that the instruction declares, if it declares one.
pub fn declared_type(ir: &Ir, inst: Inst) -> Option<Type> {
    ir[inst].op.is_type().then(|| Type::from_id(ir[inst].id()))
}

/// In every entry point's interface, puts what `parts` gives for a variable in its place.
pub fn replace_in_interfaces(ir: &mut Ir, parts: impl Fn(Value) -> Option<Vec<Value>>) {
    for entry in ir.entry_points().collect::<Vec<_>>() {
        let interface: Vec<Value> = ir.interface(entry).flat_map(|whole| parts(whole).unwrap_or(vec![whole])).collect();
        ir.set_interface(entry, &interface);
    }
}

/// Gives a function type other parameters, or replaces it by the type that already has them.
pub fn set_parameters(ir: &mut Ir, signature: FunctionType, parameters: &[Type]) {
    let words: Vec<u32> = [&signature.returned].into_iter().chain(parameters).map(|ty| ty.word()).collect();
    match ir.find_interned(Op::TypeFunction, None, &words) {
        Some(same) => ir.replace(signature.result.id(), same),
        None => ir.rewrite(signature.inst, Op::TypeFunction, &words),
    }
}
