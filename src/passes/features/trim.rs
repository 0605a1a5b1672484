//! Removes the capabilities that a module does not need, and the extensions that came with them.
//!
//! Many capabilities are needed for reasons that only the specification's prose gives. So just those in [`KNOWN`] can
//! go: for them, the grammar and the rules in this file give every reason.

use std::collections::BTreeSet;

use crate::binary::{decode_string, set_bits};
use crate::error::Result;
use crate::grammar::Capability::*;
use crate::grammar::{Category, Dim, ImageFormat, Kind, MemoryModel, Needs, Op, RayFlags, Scope, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};
use crate::passes::Run;

#[rustfmt::skip]
const KNOWN: &[u32] = &[
    Geometry, Float16, Float64, Int16, Int64, Groups, MinLod, ImageMSArray, InterpolationFunction,
    StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat,
    GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformClustered,
    GroupNonUniformPartitionedEXT, QuadControlKHR, ShaderClockKHR,
    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
    RayQueryKHR, RayTracingKHR, RayTraversalPrimitiveCullingKHR,
    ComputeDerivativeGroupQuadsKHR, ComputeDerivativeGroupLinearKHR,
    FragmentShaderSampleInterlockEXT, FragmentShaderShadingRateInterlockEXT, FragmentShaderPixelInterlockEXT,
    VulkanMemoryModelDeviceScope, PhysicalStorageBufferAddresses, VariablePointers, VariablePointersStorageBuffer,
];

/// Each of these allows a 16-bit type to be declared.
const STORAGE_16: &[u32] =
    &[StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16];

pub fn run(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let declarations = ir.section(Section::Capabilities).filter(|&inst| ir[inst].op == Op::Capability);
    let declarations: Vec<Inst> = declarations.collect();
    let before = with_implied(declarations.iter().map(|&inst| ir.arg(inst, 0)));
    if before.contains(&Linkage) {
        run.warn("nothing is removed, as what is linked to the module may need it");
        return Ok(());
    }
    let mut demands = Demands::of(ir, &before);
    let needed = demands.choose(&before, &declarations.iter().map(|&inst| ir.arg(inst, 0)).collect());
    for &inst in &declarations {
        if KNOWN.contains(&ir.arg(inst, 0)) && !needed.contains(&ir.arg(inst, 0)) {
            ir.remove(inst);
        }
    }

    // What was declared only through a capability that has gone is now declared outright, the implier first.
    let mut after = with_implied(ir.section(Section::Capabilities).map(|inst| ir.arg(inst, 0)));
    let mut lost: Vec<u32> = before.difference(&after).copied().collect();
    lost.retain(|capability| !KNOWN.contains(capability) || needed.contains(capability));
    lost.sort_by_key(|&capability| std::cmp::Reverse(with_implied([capability]).len()));
    lost.iter().for_each(|&capability| ir.add_capability(capability));
    after.extend(lost);

    after.iter().filter_map(|&capability| Kind::Capability.enumerant(capability)).for_each(|e| demands.note(&e.needs));
    // It is core, but Vulkan has it only through an extension.
    if after.contains(&Shader) && after.contains(&Groups) {
        demands.extensions.insert("SPV_AMD_shader_ballot");
    }
    let imports: BTreeSet<String> = ir.section(Section::Imports).map(|inst| decode_string(ir.args(inst))).collect();
    let known = KNOWN.iter().filter_map(|&capability| Kind::Capability.enumerant(capability));
    for &name in known.flat_map(|enumerant| enumerant.needs.extensions) {
        if !demands.extensions.contains(name) && !imports.contains(name) {
            ir.remove_extension(name);
        }
    }
    Ok(())
}

fn with_implied(capabilities: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
    let (mut all, mut todo) = (BTreeSet::new(), Vec::from_iter(capabilities));
    while let Some(capability) = todo.pop() {
        if all.insert(capability) {
            todo.extend(Kind::Capability.enumerant(capability).map_or(&[][..], |e| e.needs.capabilities));
        }
    }
    all
}

struct Demands {
    version: u32,
    /// One capability of each list is needed.
    choices: BTreeSet<&'static [u32]>,
    extensions: BTreeSet<&'static str>,
}

impl Demands {
    fn of(ir: &Ir, declared: &BTreeSet<u32>) -> Demands {
        let mut demands = Demands { version: ir.header.version, choices: BTreeSet::new(), extensions: BTreeSet::new() };
        let is_vulkan_model = ir.arg(ir.memory_model(), 1) == MemoryModel::Vulkan;
        let may_cull = declared.contains(&RayTraversalPrimitiveCullingKHR);
        let may_vary = declared.contains(&VariablePointersStorageBuffer);
        for inst in ir.all_insts().filter(|&inst| ir[inst].op != Op::Capability) {
            demands.note_grammar(ir, inst);
            demands.choices.extend(by_prose(ir, inst, declared));
            if is_vulkan_model && may_have_device_scope(ir, inst) {
                demands.choices.insert(&[VulkanMemoryModelDeviceScope]);
            }
            if may_cull && may_cull_primitives(ir, inst) {
                demands.choices.insert(&[RayTraversalPrimitiveCullingKHR]);
            }
            if may_vary && needs_variable_pointers(ir, inst) {
                demands.choices.extend([&[VariablePointers][..], &[VariablePointersStorageBuffer]]);
            }
        }
        demands.note_16_bit_storage(ir);
        demands
    }

    fn note(&mut self, needs: &'static Needs) {
        if !needs.capabilities.is_empty() {
            self.choices.insert(needs.capabilities);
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
        for (&word, &kind) in ir.args(inst).iter().zip(ir.arg_kinds(inst)) {
            let (value, mask) = match kind.info().category {
                Category::Enum => (Some(word), 0),
                Category::Mask => (None, word),
                _ => continue,
            };
            set_bits(mask).chain(value).filter_map(|value| kind.enumerant(value)).for_each(|e| self.note(&e.needs));
        }
    }

    fn note_16_bit_storage(&mut self, ir: &Ir) {
        let types: Vec<Inst> = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()).collect();
        let parts = |inst: Inst| ir.arg_ids(inst).filter(move |_| ir[inst].op != Op::TypePointer);
        let (mut has_16_bits, mut any) = (SideTable::<bool>::default(), false);
        for &inst in &types {
            let is_16_bit = matches!(ir[inst].op, Op::TypeInt | Op::TypeFloat) && ir.arg(inst, 0) == 16;
            has_16_bits.set(ir[inst].result, is_16_bit || parts(inst).any(|part| has_16_bits.get(part)));
            any |= is_16_bit;
        }
        // A `Uniform` pointer to a part of a `BufferBlock` is no sign of a uniform buffer; one to a `Block` is.
        let mut in_buffer = SideTable::<bool>::default();
        for &inst in types.iter().rev() {
            if in_buffer.get(ir[inst].result) || ir.marks(ir[inst].result).any(Marks::BUFFER_BLOCK) {
                parts(inst).chain([ir[inst].result]).for_each(|ty| in_buffer.set(ty, true));
            }
        }
        for ty in types.iter().map(|&inst| ir[inst].result) {
            let (pointee, class) = (ir.pointee(ty), ir.storage_class(ty));
            let Some(class) = class.filter(|_| has_16_bits.get(pointee) || pointee == 0 && any) else { continue };
            let block = ir.without_arrays(pointee);
            let is_buffer = ir.marks(block).any(Marks::BUFFER_BLOCK) || in_buffer.get(pointee);
            self.choices.insert(match class {
                StorageClass::Input | StorageClass::Output => &[StorageInputOutput16],
                StorageClass::PushConstant => &[StoragePushConstant16],
                StorageClass::Uniform if !is_buffer => &[UniformAndStorageBuffer16BitAccess],
                StorageClass::Uniform
                | StorageClass::StorageBuffer
                | StorageClass::PhysicalStorageBuffer
                | StorageClass::ShaderRecordBufferKHR => &[StorageBuffer16BitAccess],
                _ => continue,
            });
        }
    }

    /// The known capabilities that stay. The narrowest choices are settled first, since they may settle wider ones.
    fn choose(&self, declared: &BTreeSet<u32>, outright: &BTreeSet<u32>) -> BTreeSet<u32> {
        let is_open = |capability: &u32| declared.contains(capability) && KNOWN.contains(capability);
        let choices = self.choices.iter().map(|list| list.iter().copied().filter(is_open).collect());
        let mut choices: Vec<Vec<u32>> = choices.collect();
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

fn by_prose(ir: &Ir, inst: Inst, declared: &BTreeSet<u32>) -> Option<&'static [u32]> {
    let lacks_format = || {
        let image = ir.def(ir.type_of(ir.arg(inst, 0)));
        ir.arg(image, 6) == ImageFormat::Unknown && !matches!(ir.arg(image, 1), Dim::SubpassData)
    };
    let or_storage = |own: &'static [u32; 1]| if declared.contains(&own[0]) { own } else { STORAGE_16 };
    Some(match (ir[inst].op, ir.args(inst)) {
        (Op::TypeInt, [16, _]) => or_storage(&[Int16]),
        (Op::TypeFloat, [16]) => or_storage(&[Float16]),
        (Op::TypeInt, [64, _]) => &[Int64],
        (Op::TypeFloat, [64]) => &[Float64],
        (Op::TypeImage, [_, _, _, 1, 1, 2, ..]) => &[ImageMSArray],
        (Op::ImageRead | Op::ImageSparseRead, _) if lacks_format() => &[StorageImageReadWithoutFormat],
        (Op::ImageWrite, _) if lacks_format() => &[StorageImageWriteWithoutFormat],
        _ => return None,
    })
}

fn may_have_device_scope(ir: &Ir, inst: Inst) -> bool {
    let mut operands = ir.args(inst).iter().zip(ir.arg_kinds(inst));
    operands.any(|(&id, &kind)| kind == Kind::IdScope && ir.const_u32(id).is_none_or(|scope| scope == Scope::Device))
}

fn may_cull_primitives(ir: &Ir, inst: Inst) -> bool {
    let flags_at =
        ir[inst].op.info().operands.iter().position(|operand| matches!(operand.name, "Ray Flags" | "RayFlags"));
    let culls = |flags: u32| flags & (RayFlags::SkipTrianglesKHR | RayFlags::SkipAABBsKHR) != 0;
    flags_at.is_some_and(|at| ir.const_u32(ir.arg(inst, at)).is_none_or(culls))
}

/// Whether a logical pointer is made, held or passed in a way that plain logical addressing forbids.
fn needs_variable_pointers(ir: &Ir, inst: Inst) -> bool {
    use Op::*;
    let is_logical = |ty: Id| ir.storage_class(ty).is_some_and(|class| class != StorageClass::PhysicalStorageBuffer);
    let is_shared =
        |ty: Id| matches!(ir.storage_class(ty), Some(StorageClass::StorageBuffer | StorageClass::Workgroup));
    let mut operand_types = ir.arg_ids(inst).map(|id| ir.type_of(id));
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
        TypePointer | TypeStruct | TypeArray | TypeRuntimeArray => ir.arg_ids(inst).any(is_logical),
        PtrEqual | PtrNotEqual | PtrDiff => true,
        FunctionCall => operand_types.any(is_shared) || is_logical(ir[inst].ty),
        _ => is_logical(ir[inst].ty),
    }
}
