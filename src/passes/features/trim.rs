//! Removes the capabilities that a module does not need, and the extensions that came with them.
//!
//! Many capabilities are needed for reasons that only the specification's prose gives. So just those in [`KNOWN`] can
//! go: for them, the grammar and the rules in this file give every reason.

use std::collections::BTreeSet;

use super::operands::constant_at;
use crate::binary::{decode_string, set_bits};
use crate::error::Result;
use crate::grammar::{Category, Kind, Needs, Op};
use crate::ir::view::{DeclareCapability, ImageType, NumberType};
use crate::ir::{
    Capability as Cap, Dim, Handle, ImageFormat, Inst, Ir, Marks, MemoryModel, Operand, RayFlags, Scope, Section,
    StorageClass, Type, Value,
};
use crate::passes::Run;
use crate::support::tables::SideTable;

#[rustfmt::skip]
const KNOWN: &[Cap] = &[
    Cap::Geometry, Cap::Float16, Cap::Float64, Cap::Int16, Cap::Int64, Cap::Groups, Cap::MinLod, Cap::ImageMSArray,
    Cap::InterpolationFunction, Cap::StorageImageReadWithoutFormat, Cap::StorageImageWriteWithoutFormat,
    Cap::GroupNonUniform, Cap::GroupNonUniformVote, Cap::GroupNonUniformArithmetic, Cap::GroupNonUniformClustered,
    Cap::GroupNonUniformPartitionedEXT, Cap::QuadControlKHR, Cap::ShaderClockKHR,
    Cap::StorageBuffer16BitAccess, Cap::UniformAndStorageBuffer16BitAccess, Cap::StoragePushConstant16,
    Cap::StorageInputOutput16,
    Cap::RayQueryKHR, Cap::RayTracingKHR, Cap::RayTraversalPrimitiveCullingKHR,
    Cap::ComputeDerivativeGroupQuadsKHR, Cap::ComputeDerivativeGroupLinearKHR,
    Cap::FragmentShaderSampleInterlockEXT, Cap::FragmentShaderShadingRateInterlockEXT,
    Cap::FragmentShaderPixelInterlockEXT,
    Cap::VulkanMemoryModelDeviceScope, Cap::PhysicalStorageBufferAddresses, Cap::VariablePointers,
    Cap::VariablePointersStorageBuffer,
];

/// Each of these allows a 16-bit type to be declared.
const STORAGE_16: &[Cap] = &[
    Cap::StorageBuffer16BitAccess,
    Cap::UniformAndStorageBuffer16BitAccess,
    Cap::StoragePushConstant16,
    Cap::StorageInputOutput16,
];

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let declarations = ir.section(Section::Capabilities).filter_map(|inst| DeclareCapability::at(ir, inst));
    let declarations: Vec<DeclareCapability> = declarations.collect();
    let outright: BTreeSet<Cap> = declarations.iter().map(|declaration| declaration.capability).collect();
    let before = with_implied(outright.iter().copied());
    if before.contains(&Cap::Linkage) {
        run.warn("nothing is removed, as what is linked to the module may need it");
        return Ok(());
    }
    let mut demands = Demands::of(ir, &before);
    let needed = demands.choose(&before, &outright);
    for DeclareCapability { inst, capability } in declarations {
        if KNOWN.contains(&capability) && !needed.contains(&capability) {
            ir.remove(inst);
        }
    }

    // What was declared only through a capability that has gone is now declared outright, the implier first.
    let mut after = with_implied(ir.section(Section::Capabilities).filter_map(|inst| ir.operand(inst, 0)));
    let mut lost: Vec<Cap> = before.difference(&after).copied().collect();
    lost.retain(|capability| !KNOWN.contains(capability) || needed.contains(capability));
    lost.sort_by_key(|&capability| std::cmp::Reverse(with_implied([capability]).len()));
    lost.iter().for_each(|&capability| ir.add_capability(capability));
    after.extend(lost);

    after.iter().filter_map(|&capability| needs_of(capability)).for_each(|needs| demands.note(needs));
    // `Groups` is core, but Vulkan has it only through an extension.
    if after.contains(&Cap::Shader) && after.contains(&Cap::Groups) {
        demands.extensions.insert("SPV_AMD_shader_ballot");
    }
    let imports: BTreeSet<String> = ir.section(Section::Imports).map(|inst| decode_string(ir.words(inst))).collect();
    let known = KNOWN.iter().filter_map(|&capability| needs_of(capability));
    for &name in known.flat_map(|needs| needs.extensions) {
        if !demands.extensions.contains(name) && !imports.contains(name) {
            ir.remove_extension(name);
        }
    }
    Ok(())
}

fn needs_of(capability: Cap) -> Option<&'static Needs> {
    Kind::Capability.enumerant(capability.word()).map(|enumerant| &enumerant.needs)
}

/// The grammar's tables hold plain numbers.
fn from_grammar(capabilities: &[u32]) -> impl Iterator<Item = Cap> {
    capabilities.iter().map(|&word| Cap::from_word(word))
}

fn with_implied(capabilities: impl IntoIterator<Item = Cap>) -> BTreeSet<Cap> {
    let (mut all, mut todo) = (BTreeSet::new(), Vec::from_iter(capabilities));
    while let Some(capability) = todo.pop() {
        if all.insert(capability) {
            todo.extend(needs_of(capability).into_iter().flat_map(|needs| from_grammar(needs.capabilities)));
        }
    }
    all
}

#[derive(Default)]
struct Demands {
    version: u32,
    /// One capability of each list is needed, by the rules in this file.
    choices: BTreeSet<&'static [Cap]>,
    /// Likewise, by the grammar.
    grammar_choices: BTreeSet<&'static [u32]>,
    extensions: BTreeSet<&'static str>,
}

impl Demands {
    fn of(ir: &Ir, declared: &BTreeSet<Cap>) -> Demands {
        let mut demands = Demands { version: ir.header.version, ..Demands::default() };
        let is_vulkan_model = ir.models().is_some_and(|models| models.memory == MemoryModel::Vulkan);
        let may_cull = declared.contains(&Cap::RayTraversalPrimitiveCullingKHR);
        let may_vary = declared.contains(&Cap::VariablePointersStorageBuffer);
        for inst in ir.all_insts().filter(|&inst| ir[inst].op != Op::Capability) {
            demands.note_grammar(ir, inst);
            demands.choices.extend(by_prose(ir, inst, declared));
            if is_vulkan_model && may_have_device_scope(ir, inst) {
                demands.choices.insert(&[Cap::VulkanMemoryModelDeviceScope]);
            }
            if may_cull && may_cull_primitives(ir, inst) {
                demands.choices.insert(&[Cap::RayTraversalPrimitiveCullingKHR]);
            }
            if may_vary && needs_variable_pointers(ir, inst) {
                demands.choices.extend([&[Cap::VariablePointers][..], &[Cap::VariablePointersStorageBuffer]]);
            }
        }
        demands.note_16_bit_storage(ir);
        demands
    }

    fn note(&mut self, needs: &'static Needs) {
        if !needs.capabilities.is_empty() {
            self.grammar_choices.insert(needs.capabilities);
        }
        if self.version < needs.version {
            self.extensions.extend(needs.extensions);
        }
    }

    fn note_grammar(&mut self, ir: &Ir, inst: Inst) {
        self.note(&ir[inst].op.info().needs);
        if let Some(extended) = ir.ext(inst).and_then(|(set, number)| set.instruction(number)) {
            self.note(&extended.needs);
        }
        for (&word, &kind) in ir.words(inst).iter().zip(ir.kinds(inst)) {
            let (value, mask) = match kind.info().category {
                Category::Enum => (Some(word), 0),
                Category::Mask => (None, word),
                _ => continue,
            };
            set_bits(mask).chain(value).filter_map(|value| kind.enumerant(value)).for_each(|e| self.note(&e.needs));
        }
    }

    fn note_16_bit_storage(&mut self, ir: &Ir) {
        let globals = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type());
        let types: Vec<Type> = globals.filter_map(|inst| ir[inst].result()).map(Type::from_id).collect();
        let parts = |ty: Type| ir.inner_types(ty).filter(move |_| ir.op_of(ty) != Op::TypePointer);
        let (mut has_16_bits, mut any) = (SideTable::<Type, bool>::default(), false);
        for &ty in &types {
            let is_16_bit = NumberType::of(ir, ty).is_some_and(|number| number.width == 16);
            has_16_bits.set(ty, is_16_bit || parts(ty).any(|part| has_16_bits.get(part)));
            any |= is_16_bit;
        }
        // A `Uniform` pointer to a part of a `BufferBlock` is no sign of a uniform buffer; one to a `Block` is.
        let mut in_buffer = SideTable::<Type, bool>::default();
        let is_buffer_block = |ty: Type| ir.marks(ty).intersects(Marks::BUFFER_BLOCK);
        for &ty in types.iter().rev() {
            if in_buffer.get(ty) || is_buffer_block(ty) {
                parts(ty).chain([ty]).for_each(|ty| in_buffer.set(ty, true));
            }
        }
        for &ty in &types {
            // An untyped pointer may point to any type of the module.
            let pointee = ir.pointee(ty);
            let may_hold_16_bits = pointee.map_or(any, |pointee| has_16_bits.get(pointee));
            let Some(class) = ir.storage_class(ty).filter(|_| may_hold_16_bits) else { continue };
            let is_buffer = pointee.is_some_and(|ty| is_buffer_block(ir.without_arrays(ty)) || in_buffer.get(ty));
            self.choices.insert(match class {
                StorageClass::Input | StorageClass::Output => &[Cap::StorageInputOutput16],
                StorageClass::PushConstant => &[Cap::StoragePushConstant16],
                StorageClass::Uniform if !is_buffer => &[Cap::UniformAndStorageBuffer16BitAccess],
                StorageClass::Uniform
                | StorageClass::StorageBuffer
                | StorageClass::PhysicalStorageBuffer
                | StorageClass::ShaderRecordBufferKHR => &[Cap::StorageBuffer16BitAccess],
                _ => continue,
            });
        }
    }

    /// The known capabilities that stay. The narrowest choices are settled first, since they may settle wider ones.
    fn choose(&self, declared: &BTreeSet<Cap>, outright: &BTreeSet<Cap>) -> BTreeSet<Cap> {
        let mut lists: BTreeSet<Vec<Cap>> = self.choices.iter().map(|list| list.to_vec()).collect();
        lists.extend(self.grammar_choices.iter().map(|list| from_grammar(list).collect()));
        let is_open = |capability: &Cap| declared.contains(capability) && KNOWN.contains(capability);
        let mut choices: Vec<Vec<Cap>> =
            lists.into_iter().map(|list| list.into_iter().filter(is_open).collect()).collect();
        choices.sort_by_key(Vec::len);
        let mut needed = BTreeSet::new();
        for choice in choices {
            if !choice.iter().any(|capability| needed.contains(capability)) {
                // One that is only implied may need an extension that the module lacks.
                let has_outright = choice.iter().any(|capability| outright.contains(capability));
                needed.extend(choice.into_iter().filter(|capability| !has_outright || outright.contains(capability)));
            }
        }
        needed
    }
}

fn by_prose(ir: &Ir, inst: Inst, declared: &BTreeSet<Cap>) -> Option<&'static [Cap]> {
    let lacks_format = || {
        let image = ir.values(inst).next().and_then(|image| ImageType::of(ir, ir.type_of(image)));
        image.is_none_or(|image| image.format == ImageFormat::Unknown && image.dim != Dim::SubpassData)
    };
    let or_storage = |own: &'static [Cap; 1]| if declared.contains(&own[0]) { own } else { STORAGE_16 };
    Some(match (ir[inst].op, ir.words(inst)) {
        (Op::TypeInt, [16, _]) => or_storage(&[Cap::Int16]),
        (Op::TypeFloat, [16]) => or_storage(&[Cap::Float16]),
        (Op::TypeInt, [64, _]) => &[Cap::Int64],
        (Op::TypeFloat, [64]) => &[Cap::Float64],
        (Op::TypeImage, [_, _, _, 1, 1, 2, ..]) => &[Cap::ImageMSArray],
        (Op::ImageRead | Op::ImageSparseRead, _) if lacks_format() => &[Cap::StorageImageReadWithoutFormat],
        (Op::ImageWrite, _) if lacks_format() => &[Cap::StorageImageWriteWithoutFormat],
        _ => return None,
    })
}

fn may_have_device_scope(ir: &Ir, inst: Inst) -> bool {
    let mut scopes = ir.kinds(inst).iter().enumerate().filter(|&(_, &kind)| kind == Kind::IdScope);
    scopes.any(|(at, _)| constant_at(ir, inst, at).is_none_or(|scope: Scope| scope == Scope::Device))
}

fn may_cull_primitives(ir: &Ir, inst: Inst) -> bool {
    let flags_at =
        ir[inst].op.info().operands.iter().position(|operand| matches!(operand.name, "Ray Flags" | "RayFlags"));
    let culls = |flags: RayFlags| flags.intersects(RayFlags::SkipTrianglesKHR | RayFlags::SkipAABBsKHR);
    flags_at.is_some_and(|at| constant_at(ir, inst, at).is_none_or(culls))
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
