//! `--uniform-to-push-constant`. The block keeps its offsets: a layout that suits a uniform buffer suits push constants.

use super::bindings::descriptors;
use super::move_bindings::{no_descriptor, parse_slot};
use crate::analysis::memory::parent;
use crate::analysis::uniform::{Among, is_uniform};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::{Kind, Op};
use crate::ir::view::{AnyVariable, Chain, NumberType, UntypedChain, UntypedVariable};
use crate::ir::{
    Capability, Decoration, DescriptorSlot, Inst, Ir, Marks, MemoryAccess, Section, StorageClass, Type, Value,
};
use crate::passes::{Action, Run, action};

/// A width, with the capability that allows it in push constants, and its extension before SPIR-V 1.`minor`.
const NARROW: [(u32, Capability, &str, u32); 2] = [
    (16, Capability::StoragePushConstant16, "SPV_KHR_16bit_storage", 3),
    (8, Capability::StoragePushConstant8, "SPV_KHR_8bit_storage", 5),
];

pub fn parse(argument: Option<&str>) -> Result<Action, String> {
    let slot = argument.and_then(parse_slot).ok_or("it must be a set and a binding")?;
    action(move |ir, run| convert(ir, run, slot))
}

fn convert(ir: &mut Ir, run: &mut Run, slot: DescriptorSlot) -> Result<()> {
    let (variable, block) = find_block(ir, run, slot)?;
    let pointers = pointers_into(ir, run, variable)?;
    if pointers.iter().any(|&pointer| may_vary(ir, pointer)) {
        let name = ir.describe(variable);
        run.warn(format!("an array index in {name} may differ between invocations, which push constants do not allow"));
    }
    for pointer in pointers {
        let ty = match ir.pointee_of(pointer) {
            Some(pointee) => ir.pointer_type(StorageClass::PushConstant, pointee),
            None => ir.intern_type(Op::TypeUntypedPointerKHR, StorageClass::PushConstant),
        };
        ir.set_type(ir.def(pointer), ty);
    }
    ir.set(ir.def(variable), AnyVariable::class, StorageClass::PushConstant);
    for decoration in [Decoration::DescriptorSet, Decoration::Binding, Decoration::NonWritable] {
        ir.remove_decoration(variable, decoration);
    }
    for (width, capability, extension, minor) in NARROW {
        if ir.contains_type(block, |ty| NumberType::of(ir, ty).is_some_and(|number| number.width == width)) {
            ir.add_capability(capability);
            if !ir.is_at_least(minor) {
                ir.add_extension(extension);
            }
        }
    }
    Ok(())
}

/// The variable at `slot` and its struct, if they can be the module's push constants.
fn find_block(ir: &Ir, run: &Run, slot @ (set, binding): DescriptorSlot) -> Result<(Value, Type)> {
    let mut found = descriptors(ir).filter(|&(_, other)| other == slot).map(|(variable, _)| variable);
    let variable = found.next().ok_or_else(|| no_descriptor(run, slot))?;
    let refuse = |why: &str| Err(run.error(format!("{} at {set}:{binding} {why}", ir.describe(variable))));
    if let Some(other) = found.next() {
        return refuse(&format!("shares its binding with {}", ir.describe(other)));
    }
    let data = UntypedVariable::of(ir, variable).map_or_else(|| ir.pointee_of(variable), |untyped| untyped.data_type);
    let is_block = |&ty: &Type| ir.marks(ir.without_arrays(ty)).intersects(Marks::BLOCK);
    let Some(block) = data.filter(is_block).filter(|_| ir.class_of(variable) == Some(StorageClass::Uniform)) else {
        return refuse("is not a uniform block");
    };
    if ir.is_array(block) {
        return refuse("is an array of blocks");
    }
    if ir.contains_type(block, |ty| ir.op_of(ty) == Op::TypeRuntimeArray) {
        return refuse("has no fixed size");
    }
    let mut variables = ir.section(Section::Globals).filter_map(|inst| AnyVariable::at(ir, inst));
    match variables.find(|other| other.class == StorageClass::PushConstant) {
        Some(other) => refuse(&format!("would clash with the push constants {}", ir.describe(other.result))),
        None => Ok((variable, block)),
    }
}

/// The variable and every pointer that is derived from it. Each must only be read through.
fn pointers_into(ir: &Ir, run: &Run, variable: Value) -> Result<Vec<Value>> {
    let (uses, mut pointers, mut done) = (Uses::new(ir), vec![variable], 0);
    while let Some(&pointer) = pointers.get(done) {
        done += 1;
        for user in uses.of(pointer).filter(|&user| !ir.only_describes(user) && !is_plain_read(ir, user, pointer)) {
            let derived = ir[user].result().and_then(|id| ir.as_value(id));
            let Some(derived) = derived.filter(|&derived| parent(ir, derived) == Some(pointer)) else {
                let (op, name) = (ir[user].op, ir.describe(variable));
                let advice = if op == Op::FunctionCall { ": inline the call first" } else { "" };
                return Err(run.error(format!("{op} uses {name} in a way that push constants cannot be used{advice}")));
            };
            pointers.push(derived);
        }
    }
    Ok(pointers)
}

/// `NonPrivatePointer` is only for memory that invocations can write.
fn is_plain_read(ir: &Ir, inst: Inst, pointer: Value) -> bool {
    let source = match ir[inst].op {
        Op::Load => 0,
        Op::CopyMemory | Op::CopyMemorySized => 1,
        _ => return false,
    };
    let is_shared = |(&word, &kind): (&u32, &Kind)| {
        kind == Kind::MemoryAccess && MemoryAccess::from_bits_retain(word).contains(MemoryAccess::NonPrivatePointer)
    };
    ir.operand(inst, source) == Some(pointer) && !ir.words(inst).iter().zip(ir.kinds(inst)).any(is_shared)
}

/// Whether `pointer` is a chain that picks an array's element by an index that is not known to be uniform.
fn may_vary(ir: &mut Ir, pointer: Value) -> bool {
    let inst = ir.def(pointer);
    let (mut ty, indexes): (Option<Type>, Vec<Value>) = match (Chain::at(ir, inst), UntypedChain::at(ir, inst)) {
        (Some(chain), _) => (ir.pointee_of(chain.base), chain.indexes(ir).collect()),
        (_, Some(chain)) => (Some(chain.base_type), chain.indexes(ir).collect()),
        _ => return false,
    };
    let Some(cfg) = ir.function_of(inst).map(|func| ir.cfg(func)) else { return false };
    indexes.into_iter().any(|index| {
        let is_into_array = ty.is_some_and(|ty| ir.is_array(ty));
        ty = ty.and_then(|ty| ir.indexed_type(ty, index));
        is_into_array && cfg.block_of(ir, inst).is_some_and(|block| !is_uniform(ir, &cfg, index, block, Among::All))
    })
}
