//! What a module uses, as far as any capability depends on it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::narrow::NarrowNumbers;
use super::{Caps, declared_extensions, from_grammar};
use crate::analysis::memory::{data_type, descriptor_levels};
use crate::binary::set_bits;
use crate::grammar::{Category, Class, Kind, Needs, Op};
use crate::ir::view::{AnyVariable, ArrayType, Chain, ImageType, Load, NumberType, VectorType};
use crate::ir::{
    BuiltIn, Capability as Cap, Decoration, Dim, ExecutionModel, Handle, ImageFormat, Inst, Ir, Marks, Operand, Scope,
    Section, StorageClass, Type, Value,
};
use crate::passes::features::operands::constant_at;
use crate::support::tables::SideTable;

/// A use that the grammar does not see.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sign {
    /// A type of this opcode and width, with no encoding.
    Number(Op, u32),
    /// An atomic instruction on a number of this width.
    Atomic(Op, u32),
    WideIntegerAtomic,
    WideTexel,
    /// A vector of more than four components.
    LongVector,
    ReadWithoutFormat,
    WriteWithoutFormat,
    /// A group's reduction or scan that is neither clustered nor partitioned.
    GroupArithmetic,
    VariablePointer,
    /// A descriptor that constants alone may not determine.
    ChosenDescriptor,
    RuntimeDescriptorArray,
    OutputWithOffset,
}

#[derive(Default)]
pub struct Usage {
    pub version: u32,
    /// Outright, or by implication.
    pub declared: Caps,
    /// One capability of each list is needed.
    pub choices: BTreeSet<Vec<Cap>>,
    /// One extension of each list is needed.
    pub extension_choices: BTreeSet<&'static [&'static str]>,
    pub images: Vec<ImageType>,
    pub narrow: NarrowNumbers,
    extensions: BTreeSet<String>,
    ops: FxHashSet<Op>,
    /// Enumerants and mask bits. An operand that is no constant counts as every value that it might have.
    enumerants: FxHashSet<(Kind, u32)>,
    signs: FxHashSet<Sign>,
}

impl Usage {
    pub fn of(ir: &Ir, declared: Caps) -> Usage {
        let (version, extensions) = (ir.header.version, declared_extensions(ir));
        let narrow = NarrowNumbers::of(ir, &declared);
        let mut usage = Usage { version, declared, extensions, narrow, ..Usage::default() };
        for inst in ir.all_insts().filter(|&inst| ir[inst].op != Op::Capability) {
            usage.note_grammar(ir, inst);
            usage.note_signs(ir, inst);
        }
        usage.signs.extend(has_output_with_offset(ir).then_some(Sign::OutputWithOffset));
        // Vulkan does not accept the ray tracing capabilities for this.
        if usage.has_built_in(BuiltIn::PrimitiveId) && usage.uses(Kind::ExecutionModel, ExecutionModel::Fragment) {
            usage.choices.insert(vec![Cap::Geometry, Cap::Tessellation]);
        }
        usage.choices.extend(usage.narrow.choices_for_types());
        if usage.uses(Kind::Decoration, Decoration::FPRoundingMode) {
            usage.choices.insert(NarrowNumbers::choice_for_rounding());
        }
        usage
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.signs.contains(&sign)
    }

    pub fn has_op(&self, ops: &[Op]) -> bool {
        ops.iter().any(|op| self.ops.contains(op))
    }

    pub fn uses(&self, kind: Kind, value: impl Operand) -> bool {
        self.enumerants.contains(&(kind, value.word()))
    }

    pub fn has_built_in(&self, built_in: BuiltIn) -> bool {
        self.uses(Kind::BuiltIn, built_in)
    }

    pub fn has_class(&self, class: StorageClass) -> bool {
        self.uses(Kind::StorageClass, class)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name)
    }

    /// Whether the capability enables something in the module, alone or as one of several that would.
    pub fn lists(&self, capability: Cap) -> bool {
        self.choices.iter().any(|choice| choice.contains(&capability))
    }

    /// Whether the module has the version or an extension for it.
    pub fn allows(&self, needs: &Needs) -> bool {
        self.version >= needs.version || needs.extensions.iter().any(|name| self.has_extension(name))
    }

    fn note(&mut self, needs: &'static Needs) {
        if !needs.capabilities.is_empty() {
            self.choices.insert(from_grammar(needs.capabilities).collect());
        }
        if self.version < needs.version {
            self.extension_choices.insert(needs.extensions);
        }
    }

    fn note_op(&mut self, op: Op) {
        if self.ops.insert(op) {
            self.note(&op.info().needs);
        }
    }

    /// `None` stands for any word.
    fn note_word(&mut self, kind: Kind, word: Option<u32>) {
        let (value, mask, all) = match (kind.info().category, word) {
            (Category::Enum | Category::Mask, None) => (None, 0, kind.info().enumerants),
            (Category::Enum, Some(_)) => (word, 0, &[][..]),
            (Category::Mask, Some(mask)) => (None, mask, &[][..]),
            _ => return,
        };
        for value in set_bits(mask).chain(value).chain(all.iter().map(|known| known.value)) {
            if self.enumerants.insert((kind, value)) {
                kind.enumerant(value).into_iter().for_each(|known| self.note(&known.needs));
            }
        }
    }

    fn note_grammar(&mut self, ir: &Ir, inst: Inst) {
        let op = ir[inst].op;
        self.note_op(op);
        if op == Op::SpecConstantOp {
            ir.operand(inst, 0).and_then(Op::from_code).into_iter().for_each(|inner| self.note_op(inner));
        }
        if let Some(extended) = ir.ext(inst).and_then(|(set, number)| set.instruction(number)) {
            self.note(&extended.needs);
        }
        for (at, (&word, &kind)) in ir.words(inst).iter().zip(ir.kinds(inst)).enumerate() {
            match kind {
                Kind::IdScope => self.note_scope(op, constant_at(ir, inst, at)),
                Kind::IdMemorySemantics => self.note_word(Kind::MemorySemantics, constant_at(ir, inst, at)),
                _ => self.note_word(kind, Some(word)),
            }
        }
        let is_ray_flags = |name: &str| matches!(name, "Ray Flags" | "RayFlags");
        if let Some(at) = op.info().operands.iter().position(|operand| is_ray_flags(operand.name)) {
            self.note_word(Kind::RayFlags, constant_at(ir, inst, at));
        }
    }

    fn note_scope(&mut self, op: Op, scope: Option<Scope>) {
        self.note_word(Kind::Scope, scope.map(Scope::word));
        let is_for_memory = !matches!(op.class(), Class::NonUniform | Class::Group) && op != Op::ReadClockKHR;
        if is_for_memory && scope.is_none_or(|scope| scope == Scope::Subgroup) {
            self.choices.insert(vec![Cap::GroupNonUniform, Cap::SubgroupBallotKHR, Cap::SubgroupVoteKHR]);
        }
    }

    fn note_signs(&mut self, ir: &Ir, inst: Inst) {
        let op = ir[inst].op;
        if let Some(image) = ImageType::at(ir, inst) {
            self.images.push(image);
        }
        if op.class() == Class::Atomic {
            // `OpAtomicStore` has no result, and ends with its value.
            let ty = ir[inst].ty().or_else(|| ir.values(inst).next_back().map(|value| ir.type_of(value)));
            if let Some(scalar) = ty.and_then(|ty| ir.scalar(ir.lanes(ty).0)) {
                self.signs.insert(Sign::Atomic(op, scalar.width));
                self.signs.extend((scalar.is_integer() && scalar.width == 64).then_some(Sign::WideIntegerAtomic));
            }
        }
        self.signs.extend(sign_of(ir, inst));
        self.signs.extend(needs_variable_pointers(ir, inst).then_some(Sign::VariablePointer));
        self.signs.extend(may_choose_descriptor(ir, inst).then_some(Sign::ChosenDescriptor));
    }
}

fn sign_of(ir: &Ir, inst: Inst) -> Option<Sign> {
    /// `Reduce`, `InclusiveScan` and `ExclusiveScan`.
    const PLAIN_OPERATIONS: std::ops::RangeInclusive<u32> = 0..=2;
    let lacks_format = || {
        let image = ir.values(inst).next().and_then(|image| ImageType::of(ir, ir.type_of(image)));
        image.is_none_or(|image| image.format == ImageFormat::Unknown && image.dim != Dim::SubpassData)
    };
    let is_descriptor = |ty: Type| ir.is_handle(ty) || ir.marks(ty).intersects(Marks::BLOCK | Marks::BUFFER_BLOCK);
    let op = ir[inst].op;
    Some(match (op, ir.words(inst)) {
        (Op::TypeInt, &[width, _]) | (Op::TypeFloat, &[width]) => Sign::Number(op, width),
        (Op::TypeVector, _) if VectorType::at(ir, inst)?.count > 4 => Sign::LongVector,
        (Op::TypeImage, _) if NumberType::of(ir, ImageType::at(ir, inst)?.texel)?.width == 64 => Sign::WideTexel,
        (Op::TypeRuntimeArray, _) if is_descriptor(ir.without_arrays(ArrayType::at(ir, inst)?.element)) => {
            Sign::RuntimeDescriptorArray
        }
        (Op::Variable | Op::UntypedVariableKHR, _)
            if ir.op_of(data_type(ir, ir[inst].value())?) == Op::TypeRuntimeArray =>
        {
            Sign::RuntimeDescriptorArray
        }
        (Op::ImageRead | Op::ImageSparseRead, _) if lacks_format() => Sign::ReadWithoutFormat,
        (Op::ImageWrite, _) if lacks_format() => Sign::WriteWithoutFormat,
        (_, [_, operation, ..])
            if op.info().needs.capabilities.contains(&Cap::GroupNonUniformArithmetic.word())
                && PLAIN_OPERATIONS.contains(operation) =>
        {
            Sign::GroupArithmetic
        }
        _ => return None,
    })
}

/// Whether a logical pointer is made, held or passed in a way that plain logical addressing forbids.
fn needs_variable_pointers(ir: &Ir, inst: Inst) -> bool {
    use Op::*;
    let is_logical = |ty: Type| ir.storage_class(ty).is_some_and(|class| class != StorageClass::PhysicalStorageBuffer);
    let is_shared =
        |value: Value| matches!(ir.class_of(value), Some(StorageClass::StorageBuffer | StorageClass::Workgroup));
    match ir[inst].op {
        Variable
        | UntypedVariableKHR
        | FunctionParameter
        | CopyObject
        | ImageTexelPointer
        | AccessChain
        | InBoundsAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | TypeFunction => false,
        TypePointer | TypeStruct | TypeArray | TypeRuntimeArray => ir.ids(inst).map(Type::from_id).any(is_logical),
        PtrEqual | PtrNotEqual | PtrDiff => true,
        FunctionCall => ir.values(inst).any(is_shared) || ir[inst].ty().is_some_and(is_logical),
        _ => ir[inst].ty().is_some_and(is_logical),
    }
}

/// Whether it gives a descriptor, or a pointer into one, in any way but by a constant path from a variable.
fn may_choose_descriptor(ir: &Ir, inst: Inst) -> bool {
    let Some(ty) = ir[inst].ty() else { return false };
    let class = ir.storage_class(ty);
    let is_buffer = matches!(class, Some(StorageClass::Uniform | StorageClass::StorageBuffer));
    let leads_to_handle = matches!(class, Some(StorageClass::UniformConstant | StorageClass::TileAttachmentQCOM));
    if !ir.is_handle(ty) && !is_buffer && !leads_to_handle {
        false
    } else if let Some(chain) = Chain::at(ir, inst) {
        let levels = if is_buffer { descriptor_levels(ir, chain.base) } else { usize::MAX };
        chain.indexes(ir).take(levels).any(|index| !ir.is_const(index))
    } else if let Some(load) = Load::at(ir, inst) {
        ir.class_of(load.pointer) != Some(StorageClass::UniformConstant)
    } else {
        !matches!(ir[inst].op, Op::Variable | Op::CopyObject | Op::SampledImage | Op::Image)
    }
}

fn has_output_with_offset(ir: &Ir) -> bool {
    let mut has_offset = SideTable::<Type, bool>::default();
    ir.section(Section::Globals).any(|inst| {
        let Some(id) = ir[inst].result() else { return false };
        let is_decorated = ir.decorations(id).any(|found| found.decoration == Decoration::Offset);
        if ir[inst].op.is_type() {
            let ty = Type::from_id(id);
            has_offset.set(ty, is_decorated || ir.inner_types(ty).any(|part| has_offset.get(part)));
        }
        AnyVariable::at(ir, inst).is_some_and(|variable| variable.class == StorageClass::Output)
            && (is_decorated || has_offset.get(ir[inst].value_type()))
    })
}
