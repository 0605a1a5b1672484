//! Keeps a promoted variable visible to a debugger.

use crate::grammar::Op;
use crate::ir::view::{DebugScope, DebugValue};
use crate::ir::{Builder, Inst, Ir, Location, ShaderDebugInfo, Value};

/// Tells a debugger, before `anchor`, that the declared variable now has this value.
#[inline(never)]
pub fn describe(ir: &mut Ir, declaration: Inst, value: Value, anchor: Inst) {
    let Some(declared) = DebugValue::at(ir, declaration) else { return };
    if is_said(ir, ir.prev(anchor), declared, value) {
        return;
    }
    let expression = ir.shared_debug(declared.import, ShaderDebugInfo::DebugExpression, None);
    let indexes: Vec<Value> = declared.indexes(ir).collect();
    let (here, scope) = (ir.location(anchor), ir.location(declaration).scope);
    let inlined_at = |scope: Option<Inst>| DebugScope::at(ir, scope?)?.inlined_at;
    let is_in_scope = here.scope.is_some() && inlined_at(here.scope) == inlined_at(scope);
    let loc = if is_in_scope { ir[anchor].loc } else { ir.add_location(Location { scope, ..here }) };
    let operands = (declared.import, ShaderDebugInfo::DebugValue, declared.variable, value, expression, &indexes);
    let void = ir[declaration].value_type();
    Builder::before(anchor).located(loc).value(ir, Op::ExtInst, void, operands);
}

/// Whether `inst` already gives that part of the variable this value. Slang puts one before each store.
fn is_said(ir: &Ir, inst: Inst, declared: DebugValue, value: Value) -> bool {
    let part = |described: DebugValue| described.indexes(ir).map(|index| ir.const_bits(index).ok_or(index));
    DebugValue::at(ir, inst).is_some_and(|said| {
        (said.variable, said.value) == (declared.variable, value)
            && ir.as_debug_declare(inst).is_none()
            && part(said).eq(part(declared))
    })
}
