//! `--convert-to-untyped`: pointers into memory that has an explicit layout lose their pointee types.

use rustc_hash::FxHashMap;

use super::declarations::{declared_type, set_parameters};
use crate::analysis::memory::Path;
use crate::edit::masks::Mask;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{
    CopyMemory, Extended, ForwardPointer, FunctionType, MatrixType, NumberType, PointerType, Store, Unary, Variable,
    VectorType,
};
use crate::ir::{
    Builder, Capability, CooperativeMatrixLayout, Decoration, Field, Glsl, Id, Inst, Ir, Marks, MemoryAccess, Operand,
    Section, ShaderDebugInfo, Signedness, StorageClass, Type, Value,
};
use crate::passes::Run;
use crate::support::tables::{SideMap, SideTable};

/// The pointee of each pointer type that is being converted.
type Pointees = SideMap<Type, Type>;

/// The stride of a cooperative matrix in memory. Its layout is the operand before.
const STRIDE_OF_LOAD: Field<Value> = Field::at(2);
const STRIDE_OF_STORE: Field<Value> = Field::at(3);

pub fn convert(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let is_loose = |inst: Inst| {
        let is_shared = Variable::at(ir, inst).is_some_and(|variable| variable.class == StorageClass::Workgroup);
        is_shared && !ir.pointee(ir[inst].value_type()).is_some_and(|ty| ir.marks(ty).intersects(Marks::BLOCK))
    };
    let has_workgroup_layout =
        ir.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR) && !ir.section(Section::Globals).any(is_loose);
    // Without its type, a pointer into an old-style storage buffer would be held to the rules of a uniform buffer.
    let has_buffer_block =
        ir.section(Section::Globals).any(|inst| ir.result_marks(inst).intersects(Marks::BUFFER_BLOCK));
    if has_buffer_block {
        run.warn("Uniform pointers stay typed, as the module has a BufferBlock");
    }
    let is_converted = |pointer: &PointerType| match pointer.class {
        _ if pointer.pointee.is_none() => false,
        StorageClass::StorageBuffer | StorageClass::PushConstant | StorageClass::PhysicalStorageBuffer => true,
        StorageClass::Uniform => !has_buffer_block,
        StorageClass::Workgroup => has_workgroup_layout,
        _ => false,
    };
    let pointers = ir.section(Section::Globals).filter_map(|inst| PointerType::at(ir, inst));
    let types: Vec<PointerType> = pointers.filter(is_converted).collect();
    if types.is_empty() {
        return Ok(());
    }
    let mut pointees = Pointees::default();
    for pointer in &types {
        pointer.pointee.into_iter().for_each(|pointee| pointees.insert(pointer.result, pointee));
    }
    let insts: Vec<Inst> = ir.module_insts().collect();
    let takes_converted = |inst: Inst| ir.values(inst).any(|value| pointees.get(ir.type_of(value)).is_some());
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
        if let Some(copy) = CopyMemory::at(ir, inst).filter(|_| ir[inst].op == Op::CopyMemory) {
            expand_copy(ir, copy, &pointees);
        }
    }
    insts.iter().for_each(|&inst| convert_instruction(ir, inst, &pointees));
    convert_types(ir, &types);
    // A bitcast must change the type.
    for &inst in &insts {
        if ir[inst].op == Op::Bitcast
            && let Some(cast) = Unary::at(ir, inst)
            && ir.resolve(ir[inst].value_type()) == ir.resolve(ir.type_of(cast.operand))
        {
            ir.rewrite(inst, Op::CopyObject, cast.operand);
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
        || Store::at(ir, inst).is_some_and(|store| ir.has_decoration(store.value, Decoration::FPRoundingMode))
        || matches!(ir.glsl(inst), Some(Glsl::Modf | Glsl::Frexp))
        || op.name().starts_with("OpCooperative") && !has_untyped_form
}

/// Whether `Function` or `Private` memory, which has no explicit layout, would get one from a converted pointer.
fn holds_strided_pointer(ir: &Ir, pointees: &Pointees) -> bool {
    let mut holds = SideTable::<Id, bool>::default();
    ir.section(Section::Globals).filter_map(|inst| Some((inst, declared_type(ir, inst)?))).any(|(inst, ty)| {
        let inside = ir.ids(inst).any(|part| holds.get(part));
        let class = ir.storage_class(ty);
        let is_strided = pointees.get(ty).is_some() && ir.has_decoration(ty, Decoration::ArrayStride);
        holds.set(ty, is_strided || inside && class.is_none());
        inside && matches!(class, Some(StorageClass::Function | StorageClass::Private))
    })
}

/// Gives the instruction, as an operand, what its pointer's type used to say.
fn convert_instruction(ir: &mut Ir, inst: Inst, pointees: &Pointees) {
    if let Some(variable) = Variable::at(ir, inst)
        && let Some(data_type) = pointees.get(ir[inst].value_type())
    {
        return ir.rewrite(inst, Op::UntypedVariableKHR, (variable.class, data_type, variable.initializer));
    }
    if ForwardPointer::at(ir, inst).is_some_and(|forward| pointees.get(forward.pointer).is_some()) {
        return ir.remove(inst);
    }
    // Each of the instructions below takes its pointer first.
    let Some(pointee) = ir.values(inst).next().and_then(|pointer| pointees.get(ir.type_of(pointer))) else { return };
    let untyped = match ir[inst].op {
        Op::CooperativeMatrixLoadKHR => return stride_in_bytes(ir, inst, STRIDE_OF_LOAD, pointee),
        Op::CooperativeMatrixStoreKHR => return stride_in_bytes(ir, inst, STRIDE_OF_STORE, pointee),
        Op::AccessChain => Op::UntypedAccessChainKHR,
        Op::InBoundsAccessChain => Op::UntypedInBoundsAccessChainKHR,
        Op::PtrAccessChain => Op::UntypedPtrAccessChainKHR,
        Op::InBoundsPtrAccessChain => Op::UntypedInBoundsPtrAccessChainKHR,
        Op::ArrayLength => Op::UntypedArrayLengthKHR,
        _ => return,
    };
    // The base type may not be a pointer. No index leads into one, so any type of its size will do.
    let base = if ir.storage_class(pointee).is_some() {
        let word = ir.int_type(32, Signedness::Unsigned);
        ir.vector_type(word, 2)
    } else {
        pointee
    };
    let operands = ir.words(inst).to_vec();
    ir.rewrite(inst, untyped, (base, &operands));
}

/// Neither a `DebugGlobalVariable` nor a `DebugDeclare` can name an untyped variable.
fn forget_debug_variables(ir: &mut Ir) {
    /// The variable that a `DebugGlobalVariable` describes.
    const VARIABLE: Field<Id> = Field::at(9);
    let declares_untyped = |&inst: &Inst| {
        ir.as_debug_declare(inst).is_some_and(|declare| ir.op_of(declare.value) == Op::UntypedVariableKHR)
    };
    ir.all_code().filter(declares_untyped).collect::<Vec<Inst>>().into_iter().for_each(|inst| ir.remove(inst));
    let is_stale = |&inst: &Inst| {
        ir.debug_op(inst) == Some(ShaderDebugInfo::DebugGlobalVariable)
            && ir.operand::<Id>(inst, VARIABLE.position()).is_some_and(|id| ir.op_of(id) == Op::UntypedVariableKHR)
    };
    let stale = ir.section(Section::Globals).filter(is_stale).filter_map(|inst| Extended::at(ir, inst));
    let stale: Vec<Extended> = stale.collect();
    if let Some(first) = stale.first() {
        let none = ir.shared_debug(first.import, ShaderDebugInfo::DebugInfoNone, None);
        stale.iter().for_each(|global| ir.set(global.inst, VARIABLE, none));
    }
}

/// The size of a number or a vector.
fn bytes_of(ir: &Ir, ty: Type) -> Option<u32> {
    let (component, lanes) = ir.lanes(ty);
    Some((NumberType::of(ir, component)?.width / 8).saturating_mul(lanes))
}

/// A stride counts pointees through a typed pointer, and bytes through an untyped one.
fn stride_in_bytes(ir: &mut Ir, inst: Inst, field: Field<Value>, pointee: Type) {
    let (Some(stride), Some(size)) = (ir.operand(inst, field.position()), bytes_of(ir, pointee)) else { return };
    let ty = ir.type_of(stride);
    let size = ir.constant(ty, size.into());
    // The layouts that extensions add need a stride that is a constant.
    let layout = ir.operand(inst, field.position() - 1).and_then(|layout| ir.const_u32(layout));
    let is_blocked = layout.map(CooperativeMatrixLayout::from_word) > Some(CooperativeMatrixLayout::ColumnMajorKHR);
    let bytes = if is_blocked && ir.op_of(stride).is_constant() {
        Builder::in_section(Section::Globals).value(ir, Op::SpecConstantOp, ty, (Op::IMul.code(), stride, size))
    } else {
        Builder::before(inst).value(ir, Op::IMul, ty, (stride, size))
    };
    ir.set(inst, field, bytes);
}

/// Leaves one type for each storage class and set of decorations.
fn convert_types(ir: &mut Ir, types: &[PointerType]) {
    let key = |ir: &Ir, pointer: PointerType| {
        let decorations = ir.sorted_decorations(pointer.result.into()).into_iter();
        (pointer.class, decorations.map(|(_, kind, values)| (kind, values.to_vec())).collect::<Vec<_>>())
    };
    let pointers = ir.section(Section::Globals).filter_map(|inst| PointerType::at(ir, inst));
    let existing = pointers.filter(|pointer| pointer.pointee.is_none());
    let mut kept: FxHashMap<_, Type> = existing.map(|pointer| (key(ir, pointer), pointer.result)).collect();
    for &pointer in types {
        let first = *kept.entry(key(ir, pointer)).or_insert(pointer.result);
        if first == pointer.result {
            ir.remove_attached(first.into(), |ir, name| ir[name].op == Op::Name);
            ir.rewrite(pointer.inst, Op::TypeUntypedPointerKHR, pointer.class);
        } else {
            ir.replace(pointer.result, first);
        }
    }
    // Signatures that differed only in pointees are now one, and may be declared only once.
    let signatures = ir.section(Section::Globals).filter_map(|inst| FunctionType::at(ir, inst));
    for signature in signatures.collect::<Vec<_>>() {
        let parameters: Vec<Type> = signature.parameters(ir).collect();
        set_parameters(ir, signature, &parameters);
    }
}

/// `OpCopyMemory` takes its type and layout from its pointers, so it becomes loads and stores.
fn expand_copy(ir: &mut Ir, CopyMemory { inst, target, source }: CopyMemory, pointees: &Pointees) {
    let Some(ty) = pointees.get(ir.type_of(target)).max(pointees.get(ir.type_of(source))) else { return };
    let [mut write, mut read] = Mask::of_copy(ir.words_from(inst, CopyMemory::source.position() + 1));
    write.clear(MemoryAccess::MakePointerVisible);
    read.clear(MemoryAccess::MakePointerAvailable);
    // The components of a matrix, or of a column of a row-major one, need not be next to each other.
    const MAX_PARTS: u32 = 16;
    let (component, paths): (Type, Vec<Vec<u32>>) = if let Some(matrix) = MatrixType::of(ir, ty) {
        let (component, rows) = ir.lanes(matrix.column);
        let cells = |column: u32| (0..rows.min(MAX_PARTS)).map(move |row| vec![column, row]);
        (component, (0..matrix.count.min(MAX_PARTS)).flat_map(cells).collect())
    } else if let Some(vector) = VectorType::of(ir, ty)
        && (is_row_major(ir, target) || is_row_major(ir, source))
    {
        (vector.component, (0..vector.count.min(MAX_PARTS)).map(|lane| vec![lane]).collect())
    } else {
        (ty, vec![Vec::new()])
    };
    if let Some(size) = bytes_of(ir, component).filter(|_| component != ty) {
        write.set(MemoryAccess::Aligned, size);
        read.set(MemoryAccess::Aligned, size);
    }
    let before = Builder::before(inst);
    for path in paths {
        let indexes: Vec<Value> = path.iter().map(|&index| ir.uint(index)).collect();
        let part_of = |ir: &mut Ir, pointer: Value| {
            let own = ir.type_of(pointer);
            match PointerType::of(ir, own) {
                _ if indexes.is_empty() => pointer,
                Some(PointerType { class, pointee: Some(_), .. }) if pointees.get(own).is_none() => {
                    let typed = ir.pointer_type(class, component);
                    before.carrying(pointer).chain(ir, typed, pointer, &indexes)
                }
                _ => before.carrying(pointer).value(ir, Op::UntypedAccessChainKHR, own, (ty, pointer, &indexes)),
            }
        };
        let from = part_of(ir, source);
        let value = before.value(ir, Op::Load, component, &read.after(&[from]));
        let to = part_of(ir, target);
        before.effect(ir, Op::Store, &write.after(&[to, value]));
    }
    ir.remove(inst);
}

/// Whether the last struct member on the way to `pointer` is `RowMajor`.
fn is_row_major(ir: &Ir, pointer: Value) -> bool {
    let path = Path::of(ir, pointer);
    let (mut part, mut is_row_major) = (ir.pointee_of(path.root), false);
    for &index in path.indexes() {
        let Some(ty) = part else { break };
        if ir.op_of(ty) == Op::TypeStruct {
            is_row_major =
                ir.const_u32(index).is_some_and(|at| ir.member_decoration(ty, at, Decoration::RowMajor).is_some());
        }
        part = ir.indexed_type(ty, index);
    }
    is_row_major
}
