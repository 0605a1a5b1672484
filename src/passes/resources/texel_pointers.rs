//! `OpImageTexelPointer` takes the address of an image, and HLSL hands it that of a local copy, which keeps the copy in
//! memory. So [`take_images`] makes it take the loaded image while the pipeline runs, and [`take_addresses`] then gives
//! it the address of the descriptor that the image turned out to come from.

use crate::analysis::memory;
use crate::grammar::Op;
use crate::ir::view::{Extract, Load, TexelPointer};
use crate::ir::{Builder, Inst, Ir, Marks, StorageClass, Value};

/// Those whose image operand passes `takes`.
fn texel_pointers(ir: &Ir, takes: impl Fn(Value) -> bool) -> Vec<TexelPointer> {
    ir.all_code().filter_map(|inst| TexelPointer::at(ir, inst)).filter(|texel| takes(texel.image)).collect()
}

fn class_of_root(ir: &Ir, pointer: Value) -> Option<StorageClass> {
    ir.class_of(memory::root(ir, pointer))
}

/// Says whether any now takes an image. The module is then invalid until [`take_addresses`].
pub fn take_images(ir: &mut Ir) -> bool {
    let is_copy = |pointer: Value| {
        matches!(class_of_root(ir, pointer), Some(StorageClass::Function | StorageClass::Private))
            && ir.pointee_of(pointer).is_some_and(|ty| ir.op_of(ty) == Op::TypeImage)
    };
    let found = if ir.may_have([Op::ImageTexelPointer]) { texel_pointers(ir, is_copy) } else { Vec::new() };
    for &TexelPointer { inst, image: pointer, .. } in &found {
        let Some(ty) = ir.pointee_of(pointer) else { continue };
        let image = Builder::before(inst).load(ir, ty, pointer);
        ir.set(inst, TexelPointer::image, image);
    }
    !found.is_empty()
}

pub fn take_addresses(ir: &mut Ir) {
    for TexelPointer { inst, result, image, .. } in
        texel_pointers(ir, |image| ir.op_of(ir.type_of(image)) == Op::TypeImage)
    {
        let Some(func) = ir.function_of(inst) else { continue };
        let address = descriptor_of(ir, image, inst).unwrap_or_else(|| {
            let local = Builder::at_start(ir.entry_block(func)).variable(ir, StorageClass::Function, ir.type_of(image));
            Builder::before(inst).store(ir, local, image);
            local
        });
        if ir.marks(address).intersects(Marks::NON_UNIFORM) {
            ir.mark_non_uniform(result);
        }
        ir.set(inst, TexelPointer::image, address);
    }
}

/// The address that the image was loaded from, alone or in an array.
fn descriptor_of(ir: &mut Ir, image: Value, anchor: Inst) -> Option<Value> {
    let part = memory::root(ir, image);
    let (loaded, path): (Value, Vec<u32>) = match Extract::of(ir, part) {
        Some(extract) => (memory::root(ir, extract.composite), extract.path(ir).collect()),
        None => (part, Vec::new()),
    };
    let mut address = Load::of(ir, loaded)?.pointer;
    if class_of_root(ir, address) != Some(StorageClass::UniformConstant) {
        return None;
    }
    let is_non_uniform = [image, part, loaded, address].iter().any(|&id| ir.marks(id).intersects(Marks::NON_UNIFORM));
    if !path.is_empty() {
        let indexes: Vec<Value> = path.into_iter().map(|index| ir.uint(index)).collect();
        let ty = ir.pointer_type(StorageClass::UniformConstant, ir.type_of(image));
        address = Builder::before(anchor).chain(ir, ty, address, &indexes);
    }
    if is_non_uniform {
        ir.mark_non_uniform(address);
    }
    Some(address)
}
