//! `--convert-to-untyped`: pointers into memory that has an explicit layout lose their pointee types.

use rustc_hash::FxHashMap;

use crate::analysis::pointers::Path;
use crate::edit::masks::Mask;
use crate::error::Result;
use crate::grammar::{
    Capability, CooperativeMatrixLayout, Decoration, Glsl, MemoryAccess, Op, ShaderDebugInfo, StorageClass,
};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};
use crate::passes::Run;

/// The pointee of each pointer type that is being converted.
type Pointees = SideTable<Id>;

pub fn convert(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_loose = |inst: Inst| {
        let is_shared = ir[inst].op == Op::Variable && ir.arg(inst, 0) == StorageClass::Workgroup;
        is_shared && !ir.marks(ir.pointee(ir[inst].ty)).any(Marks::BLOCK)
    };
    let has_workgroup_layout =
        ir.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR) && !ir.section(Section::Globals).any(is_loose);
    // Without its type, a pointer into an old-style storage buffer would be held to the rules of a uniform buffer.
    let has_buffer_block = ir.section(Section::Globals).any(|inst| ir.marks(ir[inst].result).any(Marks::BUFFER_BLOCK));
    if has_buffer_block {
        run.warn("Uniform pointers stay typed, as the module has a BufferBlock");
    }
    let is_converted = |&inst: &Inst| match (ir[inst].op, ir.arg(inst, 0)) {
        (
            Op::TypePointer,
            StorageClass::StorageBuffer | StorageClass::PushConstant | StorageClass::PhysicalStorageBuffer,
        ) => true,
        (Op::TypePointer, StorageClass::Uniform) => !has_buffer_block,
        (Op::TypePointer, StorageClass::Workgroup) => has_workgroup_layout,
        _ => false,
    };
    let types: Vec<Inst> = ir.section(Section::Globals).filter(is_converted).collect();
    if types.is_empty() {
        return Ok(());
    }
    let mut pointees = Pointees::default();
    types.iter().for_each(|&inst| pointees.set(ir[inst].result, ir.arg(inst, 1)));
    let insts: Vec<Inst> = ir.module_insts().collect();
    let takes_converted = |inst: Inst| ir.arg_ids(inst).any(|id| pointees.get(ir.type_of(id)) != 0);
    if let Some(&inst) = insts.iter().find(|&&inst| needs_pointee(ir, inst) && takes_converted(inst)) {
        run.warn(format!("the module is left alone, as {} needs a typed pointer", ir[inst].op));
        return Ok(());
    }
    if holds_strided_pointer(ir, &pointees) {
        run.warn("the module is left alone, as a variable cannot hold an untyped pointer that has an ArrayStride");
        return Ok(());
    }
    // Copies come first, as they look at the typed access chains that lead to their operands.
    for &inst in &insts {
        if ir[inst].op == Op::CopyMemory {
            expand_copy(ir, inst, &pointees);
        }
    }
    insts.iter().for_each(|&inst| convert_instruction(ir, inst, &pointees));
    convert_types(ir, &types);
    // A bitcast must change the type.
    for &inst in &insts {
        if ir[inst].op == Op::Bitcast && ir.resolve(ir[inst].ty) == ir.resolve(ir.type_of(ir.arg(inst, 0))) {
            ir.rewrite(inst, Op::CopyObject, &[ir.arg(inst, 0)]);
        }
    }
    forget_debug_variables(ir);
    ir.add_capability(Capability::UntypedPointersKHR);
    ir.add_extension("SPV_KHR_untyped_pointers");
    Ok(())
}

fn needs_pointee(ir: &Ir, inst: Inst) -> bool {
    let op = ir[inst].op;
    let has_untyped_form = matches!(op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR);
    // The difference of two untyped pointers is in bytes. A rounding mode is for a store through a pointer to halves.
    matches!(op, Op::RawAccessChainNV | Op::PtrDiff)
        || op == Op::Store && ir.has_decoration(ir.arg(inst, 1), Decoration::FPRoundingMode)
        || matches!(ir.glsl(inst), Some(Glsl::Modf | Glsl::Frexp))
        || op.name().starts_with("OpCooperative") && !has_untyped_form
}

/// Whether `Function` or `Private` memory, which has no explicit layout, would get one from a converted pointer.
fn holds_strided_pointer(ir: &Ir, pointees: &Pointees) -> bool {
    let mut holds = SideTable::<bool>::default();
    ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()).any(|inst| {
        let (ty, inside) = (ir[inst].result, ir.arg_ids(inst).any(|part| holds.get(part)));
        let class = ir.storage_class(ty);
        let is_strided = pointees.get(ty) != 0 && ir.has_decoration(ty, Decoration::ArrayStride);
        holds.set(ty, is_strided || inside && class.is_none());
        inside && matches!(class, Some(StorageClass::Function | StorageClass::Private))
    })
}

/// Gives the instruction, as an operand, what its pointer's type used to say.
fn convert_instruction(ir: &mut Ir, inst: Inst, pointees: &Pointees) {
    let pointee = pointees.get(ir.type_of(ir.arg(inst, 0)));
    let untyped = match ir[inst].op {
        Op::Variable if pointees.get(ir[inst].ty) != 0 => {
            let args = [&[ir.arg(inst, 0), pointees.get(ir[inst].ty)], ir.args_from(inst, 1)].concat();
            return ir.rewrite(inst, Op::UntypedVariableKHR, &args);
        }
        Op::TypeForwardPointer if pointees.get(ir.arg(inst, 0)) != 0 => return ir.remove(inst),
        _ if pointee == 0 => return,
        Op::CooperativeMatrixLoadKHR => return stride_in_bytes(ir, inst, 2, pointee),
        Op::CooperativeMatrixStoreKHR => return stride_in_bytes(ir, inst, 3, pointee),
        Op::AccessChain => Op::UntypedAccessChainKHR,
        Op::InBoundsAccessChain => Op::UntypedInBoundsAccessChainKHR,
        Op::PtrAccessChain => Op::UntypedPtrAccessChainKHR,
        Op::InBoundsPtrAccessChain => Op::UntypedInBoundsPtrAccessChainKHR,
        Op::ArrayLength => Op::UntypedArrayLengthKHR,
        _ => return,
    };
    // The base type may not be a pointer. No index leads into one, so any type of its size will do.
    let base = if ir.storage_class(pointee).is_some() {
        let word = ir.int_type(32, false);
        ir.vector_type(word, 2)
    } else {
        pointee
    };
    ir.rewrite(inst, untyped, &[&[base], ir.args(inst)].concat());
}

/// Neither a `DebugGlobalVariable` nor a `DebugDeclare` can name an untyped variable.
fn forget_debug_variables(ir: &mut Ir) {
    const VARIABLE: usize = 9;
    let declares_untyped =
        |&inst: &Inst| ir.is_debug_declare(inst) && ir.op_of(ir.arg(inst, 3)) == Op::UntypedVariableKHR;
    ir.all_code().filter(declares_untyped).collect::<Vec<Inst>>().into_iter().for_each(|inst| ir.remove(inst));
    let is_stale = |&inst: &Inst| {
        ir.debug_op(inst) == Some(ShaderDebugInfo::DebugGlobalVariable)
            && ir.op_of(ir.arg(inst, VARIABLE)) == Op::UntypedVariableKHR
    };
    let mut none = None;
    for inst in ir.section(Section::Globals).filter(is_stale).collect::<Vec<_>>() {
        let none = *none.get_or_insert_with(|| ir.shared_debug(ir.arg(inst, 0), ShaderDebugInfo::DebugInfoNone, &[]));
        ir.set_arg(inst, VARIABLE, none);
    }
}

/// The size of a scalar or a vector.
fn bytes_of(ir: &Ir, ty: Id) -> u32 {
    let (component, lanes) = ir.lanes(ty);
    (ir.arg_of(component, 0) / 8).saturating_mul(lanes)
}

fn stride_in_bytes(ir: &mut Ir, inst: Inst, at: usize, pointee: Id) {
    let stride = ir.arg(inst, at);
    if stride == 0 {
        return;
    }
    let ty = ir.type_of(stride);
    let size = ir.constant(ty, bytes_of(ir, pointee).into());
    // The layouts that extensions add need a stride that is a constant.
    let is_blocked =
        ir.const_u32(ir.arg(inst, at - 1)).is_some_and(|layout| layout > CooperativeMatrixLayout::ColumnMajorKHR);
    let bytes = if is_blocked && ir.op_of(stride).is_constant() {
        let product = ir.add(Section::Globals, Op::SpecConstantOp, ty, &[Op::IMul.code(), stride, size]);
        ir[product].result
    } else {
        ir.insert_before(inst, Op::IMul, ty, &[stride, size])
    };
    ir.set_arg(inst, at, bytes);
}

/// Leaves one type for each storage class and set of decorations.
fn convert_types(ir: &mut Ir, types: &[Inst]) {
    let key = |ir: &Ir, inst: Inst| {
        let decorations = ir.sorted_decorations(ir[inst].result).into_iter();
        (ir.arg(inst, 0), decorations.map(|(_, kind, values)| (kind, values.to_vec())).collect::<Vec<_>>())
    };
    let existing = ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::TypeUntypedPointerKHR);
    let mut kept: FxHashMap<_, Id> = existing.map(|inst| (key(ir, inst), ir[inst].result)).collect();
    for &inst in types {
        let id = ir[inst].result;
        let first = *kept.entry(key(ir, inst)).or_insert(id);
        if first == id {
            ir.remove_attached(id, |ir, name| ir[name].op == Op::Name);
            ir.rewrite(inst, Op::TypeUntypedPointerKHR, &[ir.arg(inst, 0)]);
        } else {
            ir.replace(id, first);
        }
    }
    // Signatures that differed only in pointees are now one, and may be declared only once.
    for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::TypeFunction).collect::<Vec<_>>() {
        let args: Vec<Id> = ir.arg_ids(inst).collect();
        super::rewrite_type(ir, inst, &args);
    }
}

/// `OpCopyMemory` takes its type and layout from its pointers, so it becomes loads and stores.
fn expand_copy(ir: &mut Ir, copy: Inst, pointees: &Pointees) {
    let (target, source) = (ir.arg(copy, 0), ir.arg(copy, 1));
    let ty = pointees.get(ir.type_of(target)).max(pointees.get(ir.type_of(source)));
    if ty == 0 {
        return;
    }
    let [mut write, mut read] = Mask::of_copy(ir.args_from(copy, 2));
    write.clear(MemoryAccess::MakePointerVisible);
    read.clear(MemoryAccess::MakePointerAvailable);
    // The components of a matrix, or of a column of a row-major one, need not be next to each other.
    let (part, count) = (ir.part_type(ty, 0), ir.part_count(ty).unwrap_or(0).min(16));
    let (component, paths): (Id, Vec<Vec<u32>>) = match ir.op_of(ty) {
        Op::TypeMatrix => {
            let (component, rows) = ir.lanes(part);
            (component, (0..count).flat_map(|column| (0..rows.min(16)).map(move |row| vec![column, row])).collect())
        }
        Op::TypeVector if is_row_major(ir, target) || is_row_major(ir, source) => {
            (part, (0..count).map(|lane| vec![lane]).collect())
        }
        _ => (ty, vec![Vec::new()]),
    };
    if component != ty {
        write.set(MemoryAccess::Aligned, bytes_of(ir, component));
        read.set(MemoryAccess::Aligned, bytes_of(ir, component));
    }
    for path in paths {
        let indexes: Vec<Id> = path.iter().map(|&index| ir.uint(index)).collect();
        let part_of = |ir: &mut Ir, pointer: Id| {
            if indexes.is_empty() {
                return pointer;
            }
            let (own, args) = (ir.type_of(pointer), [&[ty, pointer], &indexes[..]].concat());
            let part = if ir.pointee(own) != 0 && pointees.get(own) == 0 {
                let typed = ir.pointer_type(ir.arg_of(own, 0), component);
                ir.insert_before(copy, Op::AccessChain, typed, &args[1..])
            } else {
                ir.insert_before(copy, Op::UntypedAccessChainKHR, own, &args)
            };
            ir.copy_decorations(pointer, part, |decoration| decoration == Decoration::NonUniform);
            part
        };
        let from = part_of(ir, source);
        let value = ir.insert_before(copy, Op::Load, component, &read.after(&[from]));
        let to = part_of(ir, target);
        ir.insert_before(copy, Op::Store, 0, &write.after(&[to, value]));
    }
    ir.remove(copy);
}

/// Whether the last struct member on the way to `pointer` is `RowMajor`.
fn is_row_major(ir: &Ir, pointer: Id) -> bool {
    let path = Path::of(ir, pointer);
    let (mut ty, mut is_row_major) = (ir.pointee(ir.type_of(path.root)), false);
    for &index in path.indexes() {
        if ir.op_of(ty) == Op::TypeStruct {
            is_row_major =
                ir.const_u32(index).is_some_and(|at| ir.member_decoration(ty, at, Decoration::RowMajor).is_some());
        }
        ty = ir.indexed_type(ty, index);
    }
    is_row_major
}
