//! A *resource* is a handle or a logical pointer: a value that a driver must be able to trace to one declaration.

use crate::analysis::memory;
use crate::grammar::Op;
use crate::ir::view::{Extract, Load, Variable};
use crate::ir::{Capability, Inst, Ir, StorageClass, Type, Value};

/// The most steps from declarations to one use.
const MAX_STEPS: usize = 64;

/// What the module's capabilities let it choose between, which is therefore no resource.
#[derive(Clone, Copy)]
pub struct Resources {
    chooses_images: bool,
    chooses_buffers: bool,
    chooses_workgroup_memory: bool,
}

impl Resources {
    /// `None` for a kernel, which may choose between anything.
    pub fn of(ir: &Ir) -> Option<Resources> {
        (!ir.has_physical_addresses() && ir.has_capability(Capability::Shader)).then(|| Resources {
            chooses_images: ir.has_capability(Capability::BindlessTextureNV),
            chooses_buffers: ir.has_capability(Capability::VariablePointersStorageBuffer),
            chooses_workgroup_memory: ir.has_capability(Capability::VariablePointers),
        })
    }

    pub fn is(self, ir: &Ir, ty: Type) -> bool {
        match ir.storage_class(ty) {
            Some(StorageClass::PhysicalStorageBuffer) => false,
            Some(StorageClass::StorageBuffer) => !self.chooses_buffers,
            Some(StorageClass::Workgroup) => !self.chooses_workgroup_memory,
            Some(_) => true,
            None => ir.is_handle(ty) && !(self.chooses_images && ir.is_image_or_sampler(ty)),
        }
    }

    /// Whether the type is a resource, or has one as a part.
    pub fn is_in(self, ir: &Ir, ty: Type) -> bool {
        let element = ir.without_arrays(ty);
        match ir.op_of(element) {
            Op::TypeStruct => ir.contains_type(element, |part| self.is(ir, part)),
            _ => self.is(ir, element),
        }
    }

    /// Whether the instruction is a phi, a select or a local that holds a resource.
    #[inline]
    pub fn is_choice(self, ir: &Ir, inst: Inst) -> bool {
        match ir[inst].op {
            Op::Phi | Op::Select => self.is_in(ir, ir[inst].value_type()),
            Op::Variable => ir.pointee(ir[inst].value_type()).is_some_and(|ty| self.is_in(ir, ty)),
            _ => false,
        }
    }

    /// Whether the value is a resource that is undefined, or comes out of a phi, a select or a local.
    pub fn is_chosen(self, ir: &Ir, value: Value) -> bool {
        self.is(ir, ir.type_of(value)) && {
            let wholes = std::iter::successors(Some(value), |&part| Some(Extract::of(ir, part)?.composite));
            let whole = wholes.take(MAX_STEPS).last().unwrap_or(value);
            match ir.op_of(whole) {
                Op::Phi | Op::Select | Op::Undef | Op::CompositeConstruct | Op::CompositeInsert => true,
                Op::CopyObject | Op::CopyLogical => whole != value,
                _ => Load::of(ir, whole).is_some_and(|load| local_of(ir, load.pointer).is_some()),
            }
        }
    }

    /// Whether the instruction derives one resource from others, and gives the same wherever it is repeated.
    pub fn is_step(self, ir: &Ir, inst: Inst) -> bool {
        let derives = match ir[inst].op {
            Op::ImageTexelPointer | Op::SampledImage | Op::Image | Op::CopyObject => true,
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => true,
            Op::Load => Load::at(ir, inst).is_some_and(|load| class_at_root(ir, load.pointer) == DESCRIPTORS),
            op => memory::is_chain(op),
        };
        derives && self.is(ir, ir[inst].value_type())
    }

    /// The steps that `inst` depends on, each after those that it uses, and then `inst`. `None` if they are too many.
    pub fn steps_to(self, ir: &Ir, inst: Inst) -> Option<Vec<Inst>> {
        let (mut steps, mut path) = (Vec::new(), vec![inst]);
        while let Some(&user) = path.last() {
            (steps.len() + path.len() <= MAX_STEPS).then_some(())?;
            let is_new = |def: &Inst| self.is_step(ir, *def) && !steps.contains(def);
            match ir.ids(user).map(|id| ir.def(id)).find(is_new) {
                Some(def) => path.push(def),
                None => steps.extend(path.pop()),
            }
        }
        Some(steps)
    }
}

pub const DESCRIPTORS: Option<StorageClass> = Some(StorageClass::UniformConstant);

/// Before legalization, the pointer's own type may have the wrong class.
pub fn class_at_root(ir: &Ir, pointer: Value) -> Option<StorageClass> {
    ir.class_of(memory::root(ir, pointer))
}

/// The local variable that the pointer leads into.
pub fn local_of(ir: &Ir, pointer: Value) -> Option<Variable> {
    Variable::of(ir, memory::root(ir, pointer)).filter(|variable| variable.class == StorageClass::Function)
}

/// Whether the instruction only hands its operands on, whole or in part.
pub fn passes_on(op: Op) -> bool {
    use Op::*;
    matches!(op, Phi | Select | CopyObject | CopyLogical | CompositeConstruct | CompositeInsert | CompositeExtract)
}
