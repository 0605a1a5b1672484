//! `OpImageTexelPointer` takes the address of an image, and HLSL hands it that of a local copy, which keeps the copy in
//! memory. While the pipeline runs it takes the image itself instead. Then it gets the address that was loaded from.

use crate::analysis::pointers;
use crate::grammar::{Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks};

fn texel_pointers(ir: &Ir, takes: impl Fn(Id) -> bool) -> Vec<Inst> {
    ir.all_code().filter(|&inst| ir[inst].op == Op::ImageTexelPointer && takes(ir.arg(inst, 0))).collect()
}

fn class_of_root(ir: &Ir, pointer: Id) -> Option<u32> {
    ir.storage_class(ir.type_of(pointers::root(ir, pointer)))
}

/// Says whether any now takes an image. The module is then invalid until [`take_addresses`].
pub fn take_images(ir: &mut Ir) -> bool {
    let is_copy = |pointer: Id| {
        matches!(class_of_root(ir, pointer), Some(StorageClass::Function | StorageClass::Private))
            && ir.op_of(ir.pointee(ir.type_of(pointer))) == Op::TypeImage
    };
    let found = if ir.may_have([Op::ImageTexelPointer]) { texel_pointers(ir, is_copy) } else { Vec::new() };
    for &inst in &found {
        let pointer = ir.arg(inst, 0);
        let image = ir.insert_before(inst, Op::Load, ir.pointee(ir.type_of(pointer)), &[pointer]);
        ir.set_arg(inst, 0, image);
    }
    !found.is_empty()
}

pub fn take_addresses(ir: &mut Ir) {
    for inst in texel_pointers(ir, |id| ir.op_of(ir.type_of(id)) == Op::TypeImage) {
        let (image, Some(func)) = (ir.arg(inst, 0), ir.function_of(inst)) else { continue };
        let address = descriptor_of(ir, image, inst).unwrap_or_else(|| {
            let local = ir.add_local(func, ir.type_of(image));
            ir.insert_before(inst, Op::Store, 0, &[local, image]);
            local
        });
        if ir.marks(address).any(Marks::NON_UNIFORM) {
            ir.mark_non_uniform(ir[inst].result);
        }
        ir.set_arg(inst, 0, address);
    }
}

/// The address that the image was loaded from, alone or in an array.
fn descriptor_of(ir: &mut Ir, image: Id, anchor: Inst) -> Option<Id> {
    let part = pointers::root(ir, image);
    let (loaded, indexes) = match ir.op_of(part) {
        Op::CompositeExtract => (pointers::root(ir, ir.arg_of(part, 0)), ir.args_from(ir.def(part), 1).to_vec()),
        _ => (part, Vec::new()),
    };
    let mut address = ir.arg_of(loaded, 0);
    if ir.op_of(loaded) != Op::Load || class_of_root(ir, address) != Some(StorageClass::UniformConstant) {
        return None;
    }
    let is_non_uniform = [image, part, loaded, address].iter().any(|&id| ir.marks(id).any(Marks::NON_UNIFORM));
    if !indexes.is_empty() {
        let args: Vec<Id> = [address].into_iter().chain(indexes.into_iter().map(|index| ir.uint(index))).collect();
        let ty = ir.pointer_type(StorageClass::UniformConstant, ir.type_of(image));
        address = ir.insert_before(anchor, Op::AccessChain, ty, &args);
    }
    if is_non_uniform {
        ir.mark_non_uniform(address);
    }
    Some(address)
}
