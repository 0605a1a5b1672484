//! Functions, their parameters, and calls.

use crate::grammar::StorageClass::{
    AtomicCounter, PhysicalStorageBuffer, Private, StorageBuffer, TileAttachmentQCOM, TileImageEXT, UniformConstant,
    Workgroup,
};
use crate::validate::memory::may_vary;
use crate::validate::prelude::*;

pub fn check_function(v: &Validator, inst: &Inst) -> Result<()> {
    let id = v.arg(inst, 1);
    require!(v, inst, v.ty(id).op == Op::TypeFunction, InvalidId, "%{id} is not a function type");
    let returns = v.def_args(id)[0];
    require!(
        v,
        inst,
        inst.ty == returns,
        InvalidId,
        "the result type is %{}, but the function type returns %{returns}",
        inst.ty
    );
    Ok(())
}

pub fn check_parameter(v: &Validator, inst: &Inst, expected: Option<&Id>) -> Result<()> {
    let Some(&expected) = expected else { fail!(v, inst, InvalidId, "the function has more parameters than its type") };
    require!(
        v,
        inst,
        inst.ty == expected,
        InvalidId,
        "the parameter is a %{}, but the function's type says %{expected}",
        inst.ty
    );
    Ok(())
}

pub fn check_call(v: &Validator, inst: &Inst) -> Result<()> {
    let [callee, arguments @ ..] = v.args(inst) else { return Ok(()) };
    let Some(function) = v.def(*callee).filter(|def| def.op == Op::Function) else {
        fail!(v, inst, InvalidId, "the callee %{callee} is not a function")
    };
    require!(
        v,
        inst,
        inst.ty == function.ty,
        InvalidId,
        "the result type is %{}, but %{callee} returns %{}",
        inst.ty,
        function.ty
    );
    let checks_pointers = v.restricts_logical_pointers();
    let result = v.ty(inst.ty);
    if checks_pointers && result.is_pointer() && result.storage != PhysicalStorageBuffer {
        let storage = Kind::StorageClass.named(result.storage);
        require!(
            v,
            inst,
            may_vary(v, result.storage),
            InvalidId,
            "a function can return a logical pointer only as a variable pointer, and no capability allows one into {storage}"
        );
    }

    let signature = v.ty(v.arg(function, 1));
    require!(v, inst, signature.op == Op::TypeFunction, InvalidId, "the callee %{callee} has no function type");
    let parameters = &v.parts(signature)[1..];
    require!(
        v,
        inst,
        arguments.len() == parameters.len(),
        InvalidId,
        "%{callee} takes {} arguments, but gets {}",
        parameters.len(),
        arguments.len()
    );
    for (&argument, &parameter) in arguments.iter().zip(parameters) {
        let (found, expected) = (v.type_of(argument), v.ty(parameter));
        let matches =
            found.id == parameter || (v.options.before_hlsl_legalization && pointees_match(v, found, expected));
        require!(
            v,
            inst,
            matches,
            InvalidId,
            "the argument %{argument} must be a %{parameter}, as the parameter of %{callee} is"
        );
        if checks_pointers && expected.is_pointer() && expected.storage != PhysicalStorageBuffer {
            check_pointer_argument(v, inst, argument, expected)?;
        }
    }
    Ok(())
}

/// An HLSL front end passes a pointer to a struct with a layout where the parameter has the same struct without one.
fn pointees_match(v: &Validator, argument: &Type, parameter: &Type) -> bool {
    let keeps_decorations = |argument: Id, parameter: Id| {
        let same = |a: &Decorated, b: &Decorated| (a.member, a.kind, a.params) == (b.member, b.kind, b.params);
        v.decorations(parameter).iter().all(|wanted| v.decorations(argument).iter().any(|found| same(found, wanted)))
    };
    (argument.op, parameter.op) == (Op::TypePointer, Op::TypePointer)
        && keeps_decorations(argument.id, parameter.id)
        && v.logically_match_where(argument.element, parameter.element, keeps_decorations)
}

fn check_pointer_argument(v: &Validator, inst: &Inst, argument: Id, pointer: &Type) -> Result<()> {
    if pointer.storage == UniformConstant || may_vary(v, pointer.storage) {
        return Ok(());
    }
    require!(
        v,
        inst,
        pointer.storage != StorageBuffer,
        InvalidId,
        "passing the StorageBuffer pointer %{argument} needs a variable pointers capability"
    );
    let can_pass = matches!(
        pointer.storage,
        StorageClass::Function | Private | Workgroup | AtomicCounter | TileImageEXT | TileAttachmentQCOM
    );
    require!(
        v,
        inst,
        can_pass,
        InvalidId,
        "%{argument} points into {}, so it cannot be an argument",
        Kind::StorageClass.name_of(pointer.storage)
    );
    let is_whole = v.op_of(argument).is_variable() || v.op_of(argument) == Op::FunctionParameter;
    require!(
        v,
        inst,
        is_whole,
        InvalidId,
        "the pointer argument %{argument} must be a variable or a parameter, not an {}",
        v.op_of(argument)
    );
    Ok(())
}
