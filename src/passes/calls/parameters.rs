//! What the decorations of a function's parameters ask of inlining.

use crate::analysis::memory;
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, Call};
use crate::ir::{Capability, Decoration, Func, FunctionParameterAttribute, Ir, Marks, Operand, StorageClass, Value};

const QUALIFIERS: Marks = Marks::VOLATILE.union(Marks::COHERENT);

/// Whether an argument can stand for the parameter, once [`pass_on_qualifiers`] has run.
pub fn is_replaceable(ir: &Ir, parameter: Value) -> bool {
    let mut attributes = ir.decorations(parameter).filter(|d| d.decoration == Decoration::FuncParamAttr);
    let is_copied = attributes.any(|d| d.values == [FunctionParameterAttribute::ByVal.word()]);
    !is_copied && !holds_qualifier_alone(ir, parameter)
}

/// Whether a parameter is `Volatile` or `Coherent` and may point where no variable can take that from it.
fn holds_qualifier_alone(ir: &Ir, parameter: Value) -> bool {
    use StorageClass as Class;
    let marks = ir.marks(parameter);
    marks.intersects(QUALIFIERS)
        && match ir.class_of(parameter) {
            None | Some(Class::Function | Class::Private | Class::UniformConstant | Class::Uniform) => false,
            Some(Class::StorageBuffer) => ir.has_capability(Capability::VariablePointersStorageBuffer),
            Some(Class::Workgroup) => marks.intersects(Marks::VOLATILE),
            _ => true,
        }
}

/// `Volatile` and `Coherent` on a parameter would go with it, so the variable behind its argument takes them.
pub fn pass_on_qualifiers(ir: &mut Ir, call: Call, callee: Func) {
    for (parameter, argument) in marked(ir, call, callee, QUALIFIERS) {
        let origin = memory::origin(ir, argument);
        if ir.op_of(origin) == Op::FunctionParameter || is_resource(ir, origin) {
            ir.copy_decorations(parameter, origin, |kind| matches!(kind, Decoration::Volatile | Decoration::Coherent));
        }
    }
}

/// Each parameter that has any of these marks, with its argument.
pub fn marked(ir: &Ir, call: Call, callee: Func, marks: Marks) -> Vec<(Value, Value)> {
    let pairs = ir.params(callee).map(|inst| ir[inst].value()).zip(call.arguments(ir));
    pairs.filter(|&(parameter, _)| ir.marks(parameter).intersects(marks)).collect()
}

fn is_resource(ir: &Ir, value: Value) -> bool {
    use StorageClass as Class;
    AnyVariable::of(ir, value).is_some_and(|variable| {
        matches!(variable.class, Class::UniformConstant | Class::Uniform | Class::StorageBuffer)
    })
}
