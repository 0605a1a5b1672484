//! What legalization cannot do without. Budgets are spent on that first.

use super::calls::CallGraph;
use crate::grammar::Op;
use crate::ir::view::{Call, Function};
use crate::ir::{Func, Glsl, Handle, Id, Inst, Ir, Section, StorageClass, Type, Value};
use crate::support::tables::{SideTable, Table};

/// The types that are a handle or a logical pointer, or hold one. No valid shader keeps them in a variable of its own.
pub struct OpaqueTypes(SideTable<Type, bool>);

impl OpaqueTypes {
    pub fn new(ir: &Ir) -> OpaqueTypes {
        let mut types = OpaqueTypes(SideTable::default());
        for inst in ir.section(Section::Globals) {
            if matches!(ir[inst].op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray) {
                let ty = Type::from_id(ir[inst].id());
                let is_opaque = ir.inner_types(ty).any(|part| types.has(ir, part));
                types.0.set(ty, is_opaque);
            }
        }
        types
    }

    pub fn has(&self, ir: &Ir, ty: Type) -> bool {
        self.0.get(ty) || !ir.is_array(ty) && ir.is_barred_from_phis(ty)
    }

    /// Whether a function may take or give the type only until it is legalized.
    fn bars_from_calls(&self, ir: &Ir, ty: Type) -> bool {
        match ir.storage_class(ty) {
            Some(StorageClass::Function | StorageClass::Private | StorageClass::Workgroup) => {
                ir.pointee(ty).is_some_and(|pointee| self.has(ir, pointee))
            }
            _ => self.has(ir, ty),
        }
    }

    /// Whether the instruction needs a value that may only be traced from the entry point.
    fn needs_callers(&self, ir: &Ir, inst: Inst) -> bool {
        let is_opaque_private = |id: Id| {
            let ty = ir.as_value(id).filter(|_| ir.op_of(id) == Op::Variable).map(|variable| ir.type_of(variable));
            ty.is_some_and(|ty| ir.storage_class(ty) == Some(StorageClass::Private) && self.bars_from_calls(ir, ty))
        };
        let interpolations = [Glsl::InterpolateAtCentroid, Glsl::InterpolateAtSample, Glsl::InterpolateAtOffset];
        ir.glsl(inst).is_some_and(|function| interpolations.contains(&function)) || ir.ids(inst).any(is_opaque_private)
    }
}

/// The functions whose calls stand between the module and legality. `live` is [`CallGraph::live`].
pub fn must_be_inlined(ir: &Ir, graph: &CallGraph, live: &[Func]) -> Table<Func, bool> {
    let types = OpaqueTypes::new(ir);
    let code = |func: Func| ir.code(func).filter(|&inst| !ir.is_debug(inst));
    let mut must = Table::new(ir.function_limit(), false);
    for &func in live {
        must[func] = graph.callees(func).any(|callee| must[callee]) || code(func).any(|it| types.needs_callers(ir, it));
    }
    for &func in live.iter().rev() {
        let def = ir.function_def(func);
        let signature = Function::at(ir, def).into_iter().flat_map(|function| ir.inner_types(function.signature));
        must[func] |=
            signature.into_iter().any(|ty| types.bars_from_calls(ir, ty)) || types.has(ir, ir[def].value_type());
        // Once this function is inlined, its parameters are whatever its callers passed.
        let is_inlined = must[func];
        let is_declaration = |pointer: Value| match ir.op_of(pointer) {
            Op::FunctionParameter => !is_inlined,
            op => op.is_variable(),
        };
        for call in code(func).filter_map(|inst| Call::at(ir, inst)) {
            let Some(callee) = ir.function(call.function) else { continue };
            must[callee] |= ir.params(callee).zip(call.arguments(ir)).any(|(parameter, argument)| {
                let ty = ir.type_of(argument);
                ty != ir[parameter].value_type() || ir.is_barred_from_phis(ty) && !is_declaration(argument)
            });
        }
    }
    must
}
