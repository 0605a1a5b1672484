//! 8-bit and 16-bit numbers. A capability for storage lets a shader keep them in one kind of memory, and load, store,
//! copy and widen them. Anything more needs `Int8`, `Int16` or `Float16`.

use super::Caps;
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, NumberType, PointerType};
use crate::ir::{Capability as Cap, Handle, Inst, Ir, Marks, Section, StorageClass, Type, Value};
use crate::support::tables::SideTable;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Numbers: u8 {
        const INT8 = 1;
        const INT16 = 1 << 1;
        const FLOAT16 = 1 << 2;
        /// Floats with an encoding. They have capabilities of their own, but are stored by the same ones.
        const OTHER8 = 1 << 3;
        const OTHER16 = 1 << 4;
    }
}

const ARITHMETIC: [(Numbers, Cap); 3] =
    [(Numbers::INT8, Cap::Int8), (Numbers::INT16, Cap::Int16), (Numbers::FLOAT16, Cap::Float16)];

/// The capabilities that store numbers of one width.
struct Storage {
    numbers: Numbers,
    buffer: Cap,
    uniform: Cap,
    push_constant: Cap,
    workgroup: Cap,
    input_output: Option<Cap>,
}

const BYTES: Storage = Storage {
    numbers: Numbers::INT8.union(Numbers::OTHER8),
    buffer: Cap::StorageBuffer8BitAccess,
    uniform: Cap::UniformAndStorageBuffer8BitAccess,
    push_constant: Cap::StoragePushConstant8,
    workgroup: Cap::WorkgroupMemoryExplicitLayout8BitAccessKHR,
    input_output: None,
};

const HALVES: Storage = Storage {
    numbers: Numbers::INT16.union(Numbers::FLOAT16).union(Numbers::OTHER16),
    buffer: Cap::StorageBuffer16BitAccess,
    uniform: Cap::UniformAndStorageBuffer16BitAccess,
    push_constant: Cap::StoragePushConstant16,
    workgroup: Cap::WorkgroupMemoryExplicitLayout16BitAccessKHR,
    input_output: Some(Cap::StorageInputOutput16),
};

impl Storage {
    fn all(&self) -> impl Iterator<Item = Cap> {
        [self.buffer, self.uniform, self.push_constant, self.workgroup].into_iter().chain(self.input_output)
    }

    fn of_class(&self, class: StorageClass) -> Option<Cap> {
        use StorageClass as Class;
        match class {
            Class::StorageBuffer | Class::PhysicalStorageBuffer | Class::ShaderRecordBufferKHR => Some(self.buffer),
            Class::Uniform => Some(self.uniform),
            Class::PushConstant => Some(self.push_constant),
            Class::Workgroup => Some(self.workgroup),
            Class::Input | Class::Output => self.input_output,
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct NarrowNumbers {
    /// Those that have a type.
    present: Numbers,
    /// Those that are in a variable, or behind an address.
    stored: Numbers,
    /// Those with a use that the declared capabilities for storage do not allow.
    computed: Numbers,
    /// Those whose capability for arithmetic is declared.
    computable: Numbers,
    storage: Caps,
    /// What a value of each type holds, not counting what it points to.
    held: SideTable<Type, Numbers>,
}

impl NarrowNumbers {
    pub fn of(ir: &Ir, declared: &Caps) -> NarrowNumbers {
        let computable = ARITHMETIC.iter().filter(|(_, cap)| declared.contains(cap)).map(|&(numbers, _)| numbers);
        let mut this = NarrowNumbers { computable: computable.collect(), ..NarrowNumbers::default() };
        let globals = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type());
        let types: Vec<Type> = globals.filter_map(|inst| ir[inst].result()).map(Type::from_id).collect();
        types.iter().for_each(|&ty| this.note_type(ir, ty));
        // The capabilities also set the unit in which a shader may copy memory by size.
        if declared.contains(&Cap::Shader) && ir.all_code().any(|inst| ir[inst].op == Op::CopyMemorySized) {
            this.keep_all(Numbers::all());
        }
        if !this.present.is_empty() {
            if declared.contains(&Cap::Kernel) {
                this.computed |= this.present;
            }
            // Validators count what an address in an aggregate leads to as a part of that aggregate.
            let is_aggregate = |ty: Type| ir.op_of(ty) == Op::TypeStruct || ir.is_array(ty);
            let mut parts = types.iter().filter(|&&ty| is_aggregate(ty)).flat_map(|&ty| ir.inner_types(ty));
            if parts.any(|part| ir.storage_class(part).is_some()) {
                this.computed |= this.present;
                this.keep_all(this.present - this.computable);
            }
            this.note_pointers(ir, &types, declared);
            ir.all_insts().filter(|&inst| !ir.only_describes(inst)).for_each(|inst| this.note_use(ir, inst));
        }
        this
    }

    /// `None` if the capability is not one for narrow numbers.
    pub fn needs(&self, capability: Cap) -> Option<bool> {
        // Storage allows only the types that are stored.
        let needs_arithmetic = self.computed | (self.present - self.stored);
        let arithmetic = ARITHMETIC.iter().find(|&&(_, other)| other == capability);
        let is_storage = BYTES.all().chain(HALVES.all()).any(|other| other == capability);
        arithmetic
            .map(|&(numbers, _)| needs_arithmetic.contains(numbers))
            .or(is_storage.then(|| self.storage.contains(&capability)))
    }

    /// A type that has no capability for arithmetic needs any one for storage.
    pub fn choices_for_types(&self) -> impl Iterator<Item = Vec<Cap>> + use<> {
        let bare = self.present - self.computable - Numbers::OTHER8 - Numbers::OTHER16;
        [BYTES, HALVES]
            .into_iter()
            .filter(move |width| bare.intersects(width.numbers))
            .map(|width| width.all().collect())
    }

    /// Vulkan allows `FPRoundingMode` with any one of these.
    pub fn choice_for_rounding() -> Vec<Cap> {
        HALVES.all().filter(|&capability| capability != HALVES.workgroup).collect()
    }

    fn keep_all(&mut self, numbers: Numbers) {
        self.computed |= numbers;
        let widths = [&BYTES, &HALVES].into_iter().filter(|width| numbers.intersects(width.numbers));
        self.storage.extend(widths.flat_map(Storage::all));
    }

    fn note_type(&mut self, ir: &Ir, ty: Type) {
        use Op::*;
        let parts = || ir.inner_types(ty).map(|part| self.held.get(part)).collect::<Numbers>();
        let held = match (ir.op_of(ty), ir.words(ir.def(ty))) {
            (TypeInt, [8, _]) => Numbers::INT8,
            (TypeInt, [16, _]) => Numbers::INT16,
            (TypeFloat, [16]) => Numbers::FLOAT16,
            (TypeFloat, [..=8, _]) => Numbers::OTHER8,
            (TypeFloat, [16, _]) => Numbers::OTHER16,
            (TypePointer, _) => Numbers::empty(),
            (TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray | TypeStruct, _) => parts(),
            _ => {
                let held = ir.ids(ir.def(ty)).map(|part| self.held.get(Type::from_id(part))).collect();
                self.computed |= held;
                held
            }
        };
        self.held.set(ty, held);
        self.present |= held;
    }

    /// An untyped pointer may point to any type of the module.
    fn behind(&self, ir: &Ir, ty: Type) -> Numbers {
        let Some(pointer) = PointerType::of(ir, ty) else { return Numbers::empty() };
        pointer.pointee.map_or(self.present, |pointee| self.held.get(pointee))
    }

    fn note_pointers(&mut self, ir: &Ir, types: &[Type], declared: &Caps) {
        // A `Uniform` pointer to a part of a `BufferBlock` is no sign of a uniform buffer; one to a `Block` is.
        let mut in_buffer = SideTable::<Type, bool>::default();
        let is_buffer_block = |ty: Type| ir.marks(ty).intersects(Marks::BUFFER_BLOCK);
        for &ty in types.iter().rev().filter(|&&ty| ir.op_of(ty) != Op::TypePointer) {
            if in_buffer.get(ty) || is_buffer_block(ty) {
                ir.inner_types(ty).chain([ty]).for_each(|ty| in_buffer.set(ty, true));
            }
        }
        for PointerType { result, class, pointee, .. } in types.iter().filter_map(|&ty| PointerType::of(ir, ty)) {
            let is_buffer = class == StorageClass::Uniform
                && pointee.is_some_and(|ty| is_buffer_block(ir.without_arrays(ty)) || in_buffer.get(ty));
            for width in [BYTES, HALVES] {
                let numbers = self.behind(ir, result) & width.numbers;
                if numbers.is_empty() {
                    continue;
                }
                // The specification counts a `BufferBlock` as a storage buffer for 16 bits only. Validators do for both.
                let capability = if is_buffer && width.numbers == HALVES.numbers {
                    Some(width.buffer)
                } else {
                    width.of_class(class)
                };
                self.storage.extend(capability.into_iter().chain(is_buffer.then_some(width.buffer)));
                // Storage covers only some `Workgroup` memory, and no specification says that it covers shader records.
                let is_covered = capability.is_some_and(|capability| declared.contains(&capability))
                    && !matches!(class, StorageClass::Workgroup | StorageClass::ShaderRecordBufferKHR);
                if !is_covered {
                    self.computed |= numbers;
                } else if class == StorageClass::PhysicalStorageBuffer {
                    self.stored |= numbers;
                }
            }
        }
    }

    fn note_use(&mut self, ir: &Ir, inst: Inst) {
        use Op::*;
        if AnyVariable::at(ir, inst).is_some() {
            self.stored |= self.behind(ir, ir[inst].value_type());
        }
        let op = ir[inst].op;
        let operands = || ir.values(inst).map(|value: Value| ir.type_of(value));
        let types = || operands().chain(ir[inst].ty());
        let is_wide = |ty: Type| NumberType::of(ir, ir.lanes(ty).0).is_some_and(|number| number.width >= 32);
        let is_allowed = |ty: Type| match op {
            CopyObject => true,
            Load | Store => ir.op_of(ty) != TypeStruct && !ir.is_array(ty),
            FConvert | SConvert | UConvert => types().any(is_wide),
            _ => false,
        };
        self.computed |= types().filter(|&ty| !is_allowed(ty)).map(|ty| self.held.get(ty)).collect();
        // Any other use of a pointer may reach the numbers without a value of their type, as `OpCopyMemory` does.
        let only_addresses = matches!(op, Load | Store | CopyObject | ArrayLength | UntypedArrayLengthKHR)
            || matches!(op, Bitcast | ConvertPtrToU)
            || op.name().ends_with("AccessChain")
            || matches!(op, UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR);
        if !only_addresses {
            self.computed |= operands().map(|ty| self.behind(ir, ty)).collect();
        }
    }
}
