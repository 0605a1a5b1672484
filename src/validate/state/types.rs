//! The facts about each type, worked out once at its declaration.

use rustc_hash::FxHashSet;

use super::Validator;
use crate::binary::{Id, Inst};
use crate::grammar::{FPEncoding, Op, StorageClass};
use crate::support::graph::NONE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    None,
    Bool,
    Int,
    Float,
}

/// Bits for what a type is or holds at any depth.
pub struct Holds;

impl Holds {
    /// An opaque type of kernels, such as an event or a pipe.
    pub const OTHER_OPAQUE: u32 = 1 << 1;
    /// A type that `OpConstantNull` cannot have.
    pub const NO_NULL: u32 = 1 << 2;
    pub const BOOL: u32 = 1;
    pub const INT8: u32 = 1 << 3;
    pub const INT16: u32 = 1 << 4;
    /// In any encoding.
    pub const FLOAT16: u32 = 1 << 5;
    pub const FLOAT8: u32 = 1 << 6;
    pub const BFLOAT16: u32 = 1 << 7;
    pub const BITS64: u32 = 1 << 8;
    pub const MATRIX: u32 = 1 << 9;
    pub const RUNTIME_ARRAY: u32 = 1 << 10;
    /// Typed or untyped.
    pub const POINTER: u32 = 1 << 11;
    pub const COOPERATIVE_MATRIX: u32 = 1 << 13;
    pub const COOPERATIVE_VECTOR: u32 = 1 << 14;
    /// An image, a sampler or a sampled image.
    pub const IMAGE_OR_SAMPLER: u32 = 1 << 15;
    pub const BITS32: u32 = 1 << 16;
    /// A float of 4 or 6 bits.
    pub const SUB_BYTE_FLOAT: u32 = 1 << 17;
    /// A vector of more than four components.
    pub const LONG_VECTOR: u32 = 1 << 18;
    /// What a descriptor heap can hold.
    pub const DESCRIPTOR: u32 = 1 << 19;
    /// Pointers by where they point, apart from those declared forward.
    pub const POINTER_TO_BUFFER: u32 = 1 << 20;
    pub const POINTER_TO_WORKGROUP: u32 = 1 << 21;
    /// Anywhere else but `PhysicalStorageBuffer`.
    pub const POINTER_TO_OTHER: u32 = 1 << 22;
    pub const SAMPLED_IMAGE: u32 = 1 << 23;
}

#[derive(Clone, Copy, Debug)]
pub struct Type {
    /// 0 for what is not a type.
    pub id: Id,
    /// `Nop` for what is not a type.
    pub op: Op,
    /// Of a scalar, or of the components of a vector, a matrix, or a cooperative matrix or vector.
    /// So are `signed`, `width`, `encoding` and `component`.
    pub scalar: Scalar,
    pub signed: bool,
    /// In bits. 0 for a Boolean.
    pub width: u32,
    /// An `FPEncoding`, or `NONE` for IEEE 754 and for what is not a float.
    pub encoding: u32,
    /// The scalar type's id: its own for a scalar.
    pub component: Id,
    /// 1 for a scalar; a vector's components, a matrix's columns, a struct's members, an array's length.
    /// 0 where a specialization constant gives it, and for every other type.
    pub count: u32,
    /// A vector's component, a matrix's column, an array's or tensor's element, a pointer's pointee, an image's
    /// sampled type, a sampled image's image, a function's return type. Otherwise 0.
    pub element: Id,
    /// A pointer's `StorageClass`, or `NONE`.
    pub storage: u32,
    /// How many structs are directly inside each other, itself included.
    pub struct_depth: u32,
    /// For an array, the first type inside it that is no array.
    innermost: Id,
    holds: u32,
    reaches: u32,
}

impl Type {
    pub const NONE: Type = Type {
        id: 0,
        op: Op::Nop,
        scalar: Scalar::None,
        signed: false,
        width: 0,
        encoding: NONE,
        component: 0,
        count: 0,
        element: 0,
        storage: NONE,
        struct_depth: 0,
        innermost: 0,
        holds: 0,
        reaches: 0,
    };

    /// Whether it is, or has as a part at any depth, any of these [`Holds`] bits. Stops at pointers.
    pub fn holds(&self, any: u32) -> bool {
        self.holds & any != 0
    }

    /// As [`Type::holds`], but also looks through pointers (other than forward ones) and function types.
    pub fn reaches(&self, any: u32) -> bool {
        self.reaches & any != 0
    }

    /// In bytes. A pointer counts as an address.
    pub fn largest_scalar(&self) -> u32 {
        let sizes = [(Holds::BITS64 | Holds::POINTER, 8), (Holds::BITS32, 4), (Holds::INT16 | Holds::FLOAT16, 2)];
        sizes.iter().find(|(bits, _)| self.holds(*bits)).map_or(1, |&(_, bytes)| bytes)
    }

    pub fn exists(&self) -> bool {
        self.id != 0
    }

    pub fn is_void(&self) -> bool {
        self.op == Op::TypeVoid
    }

    pub fn is_bool(&self) -> bool {
        self.op == Op::TypeBool
    }

    pub fn is_int(&self) -> bool {
        self.op == Op::TypeInt
    }

    pub fn is_int_of(&self, width: u32) -> bool {
        self.is_int() && self.width == width
    }

    pub fn is_uint(&self) -> bool {
        self.is_int() && !self.signed
    }

    pub fn is_float(&self) -> bool {
        self.op == Op::TypeFloat
    }

    pub fn is_float_of(&self, width: u32) -> bool {
        self.is_float() && self.width == width
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.op, Op::TypeBool | Op::TypeInt | Op::TypeFloat)
    }

    /// `OpTypeVector`, or `OpTypeVectorIdEXT`, which is also the cooperative vector.
    pub fn is_vector(&self) -> bool {
        matches!(self.op, Op::TypeVector | Op::TypeVectorIdEXT)
    }

    pub fn is_vector_of(&self, scalar: Scalar) -> bool {
        self.is_vector() && self.scalar == scalar
    }

    pub fn is_scalar_or_vector_of(&self, scalar: Scalar) -> bool {
        self.scalar == scalar && (self.is_scalar() || self.is_vector())
    }

    /// Whether its scalar or its components are integers or floats.
    pub fn is_numeric(&self) -> bool {
        matches!(self.scalar, Scalar::Int | Scalar::Float)
    }

    /// An integer, a float, or a vector of either.
    pub fn is_number_or_vector(&self) -> bool {
        self.is_numeric() && (self.is_scalar() || self.is_vector())
    }

    pub fn is_matrix(&self) -> bool {
        self.op == Op::TypeMatrix
    }

    /// Sized or not.
    pub fn is_array(&self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    pub fn is_struct(&self) -> bool {
        self.op == Op::TypeStruct
    }

    /// Typed or untyped.
    pub fn is_pointer(&self) -> bool {
        matches!(self.op, Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// KHR or NV.
    pub fn is_cooperative_matrix(&self) -> bool {
        matches!(self.op, Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV)
    }
}

fn pointer_bits(storage: u32) -> u32 {
    Holds::POINTER
        | match storage {
            StorageClass::StorageBuffer => Holds::POINTER_TO_BUFFER,
            StorageClass::Workgroup => Holds::POINTER_TO_WORKGROUP,
            StorageClass::PhysicalStorageBuffer | StorageClass::CodeSectionINTEL => 0,
            _ => Holds::POINTER_TO_OTHER,
        }
}

#[inline(always)]
fn own_bits(ty: &Type) -> u32 {
    match (ty.op, ty.width) {
        (Op::TypeInt | Op::TypeFloat, 32) => Holds::BITS32,
        (Op::TypeFloat, 4 | 6) => Holds::SUB_BYTE_FLOAT,
        (Op::TypeVector, _) if ty.count > 4 => Holds::LONG_VECTOR,
        (Op::TypeVectorIdEXT, _) if ty.count > 4 => Holds::LONG_VECTOR | Holds::COOPERATIVE_VECTOR,
        (Op::TypeImage | Op::TypeSampler, _) => Holds::IMAGE_OR_SAMPLER | Holds::DESCRIPTOR,
        (Op::TypeBufferEXT | Op::TypeAccelerationStructureKHR | Op::TypeTensorARM, _) => Holds::DESCRIPTOR,
        (Op::TypeBool, _) => Holds::BOOL,
        (Op::TypeInt, 8) => Holds::INT8,
        (Op::TypeInt, 16) => Holds::INT16,
        (Op::TypeFloat, 8) => Holds::FLOAT8,
        (Op::TypeFloat, 16) if ty.encoding == FPEncoding::BFloat16KHR => Holds::FLOAT16 | Holds::BFLOAT16,
        (Op::TypeFloat, 16) => Holds::FLOAT16,
        (Op::TypeInt | Op::TypeFloat, 64) => Holds::BITS64,
        (Op::TypeMatrix, _) => Holds::MATRIX,
        (Op::TypeRuntimeArray, _) => Holds::RUNTIME_ARRAY,
        (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => pointer_bits(ty.storage),
        (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, _) => Holds::COOPERATIVE_MATRIX,
        (Op::TypeVectorIdEXT, _) => Holds::COOPERATIVE_VECTOR,
        (Op::TypeSampledImage, _) => Holds::IMAGE_OR_SAMPLER | Holds::SAMPLED_IMAGE,
        _ => 0,
    }
}

/// The types among the operands that declare `ty`.
#[inline(always)]
fn parts_among<'a>(ty: &Type, args: &'a [u32]) -> &'a [Id] {
    match ty.op {
        Op::TypeStruct | Op::TypeFunction => args,
        Op::TypePointer => &args[1..],
        Op::TypeArray | Op::TypeRuntimeArray => &args[..1],
        _ if ty.element != 0 => &args[..1],
        _ => &[],
    }
}

#[inline(always)]
fn opacity_bits(ty: &Type, args: &[u32]) -> u32 {
    match ty.op {
        Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => Holds::OTHER_OPAQUE,
        Op::TypeOpaque | Op::TypePipe | Op::TypePipeStorage | Op::TypeNamedBarrier => {
            Holds::OTHER_OPAQUE | Holds::NO_NULL
        }
        Op::TypeArray | Op::TypeStruct => 0,
        Op::TypeTensorARM if args.len() == 3 => 0,
        _ if ty.scalar != Scalar::None
            || ty.is_vector()
            || (ty.is_pointer() && ty.storage != StorageClass::PhysicalStorageBuffer) =>
        {
            0
        }
        _ => Holds::NO_NULL,
    }
}

impl<'a> Validator<'a> {
    /// The commonest types each get a copy of the code in which the opcode is known, so that it is tested only once.
    #[inline(always)]
    pub(super) fn add_type(&mut self, inst: &Inst) {
        match inst.op {
            Op::TypeVoid => self.add_type_as(Op::TypeVoid, inst),
            Op::TypeInt => self.add_type_as(Op::TypeInt, inst),
            Op::TypeFloat => self.add_type_as(Op::TypeFloat, inst),
            Op::TypeVector => self.add_type_as(Op::TypeVector, inst),
            Op::TypeStruct => self.add_type_as(Op::TypeStruct, inst),
            Op::TypePointer => self.add_type_as(Op::TypePointer, inst),
            Op::TypeFunction => self.add_type_as(Op::TypeFunction, inst),
            op => self.add_type_as(op, inst),
        }
    }

    /// Only a pointer can close a cycle of types: any other `element` that is declared later must be a pointer.
    #[inline(always)]
    fn add_type_as(&mut self, op: Op, inst: &Inst) {
        let (id, args) = (inst.result, self.args(inst));
        let [first, second] = self.operands(inst);
        let plain = Type { id, op, ..Type::NONE };
        let scalar = Type { component: id, count: 1, ..plain };
        let is_forward_pointer = || matches!(self.op_of(first), Op::TypePointer | Op::TypeUntypedPointerKHR);
        let has_element = !(plain.is_scalar() || plain.is_void() || plain.is_struct() || plain.is_pointer())
            && (self.ty(first).exists() || (first != 0 && is_forward_pointer()));
        let element = if has_element { first } else { 0 };
        let of_components = |count| Type { id, op, count, element, storage: NONE, ..*self.ty(first) };
        let length = || self.const_u64(second).map_or(0, |length| length.min(u32::MAX.into()) as u32);
        let mut ty = match op {
            Op::TypeBool => Type { scalar: Scalar::Bool, ..scalar },
            Op::TypeInt => Type { scalar: Scalar::Int, width: first, signed: second != 0, ..scalar },
            Op::TypeFloat => {
                Type { scalar: Scalar::Float, width: first, encoding: args.get(1).copied().unwrap_or(NONE), ..scalar }
            }
            Op::TypeVector | Op::TypeMatrix => of_components(second),
            Op::TypeVectorIdEXT => of_components(length()),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => of_components(0),
            Op::TypeArray => Type { element, count: length(), ..plain },
            Op::TypeStruct => {
                let struct_depth = 1 + args.iter().map(|&member| self.ty(member).struct_depth).max().unwrap_or(0);
                Type { count: args.len() as u32, struct_depth, ..plain }
            }
            Op::TypePointer => Type { storage: first, element: second, ..plain },
            Op::TypeUntypedPointerKHR => Type { storage: first, ..plain },
            Op::TypeRuntimeArray
            | Op::TypeNodePayloadArrayAMDX
            | Op::TypeImage
            | Op::TypeSampledImage
            | Op::TypeTensorARM
            | Op::TypeFunction => Type { element, ..plain },
            _ => plain,
        };
        if ty.is_array() {
            ty.innermost = if self.ty(element).is_array() { self.ty(element).innermost } else { element };
        }
        ty.holds = own_bits(&ty) | opacity_bits(&ty, args);
        ty.reaches = ty.holds;
        for &part in parts_among(&ty, args) {
            let (holds, reaches) = match self.ty(part) {
                part if part.exists() => (part.holds, part.reaches),
                _ if self.def_args(part).first() == Some(&StorageClass::PhysicalStorageBuffer) => {
                    (Holds::POINTER | Holds::NO_NULL, Holds::POINTER)
                }
                _ => (Holds::POINTER, Holds::POINTER),
            };
            ty.reaches |= reaches;
            ty.holds |= if matches!(ty.op, Op::TypePointer | Op::TypeFunction) { 0 } else { holds };
        }
        self.ids.get_mut(ty.id).as_type = self.types.len() as u32;
        self.held |= ty.holds;
        self.types.push(ty);
    }

    /// The type that `id` declares.
    #[inline]
    pub fn ty(&self, id: Id) -> &Type {
        &self.types[self.ids.get(id).as_type as usize]
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> &Type {
        &self.types[self.ids.get(id).value_type as usize]
    }

    /// The type of the value that is word `n` of the operands.
    #[inline]
    pub fn arg_type(&self, inst: &Inst, n: usize) -> &Type {
        self.type_of(self.arg(inst, n))
    }

    /// Whether any type has any of these [`Holds`] bits.
    #[inline]
    pub fn any_type_holds(&self, any: u32) -> bool {
        self.held & any != 0
    }

    /// Every type, in the order of declaration.
    pub fn types(&self) -> &[Type] {
        &self.types[1..]
    }

    /// A struct's member types. None for anything else.
    #[inline]
    pub fn members(&self, ty: Id) -> &'a [Id] {
        if self.ty(ty).is_struct() { self.def_args(ty) } else { &[] }
    }

    /// What is left of `ty` without its outer arrays, sized or not.
    pub fn strip_arrays(&self, ty: Id) -> &Type {
        let ty = self.ty(ty);
        if ty.is_array() { self.ty(ty.innermost) } else { ty }
    }

    /// The types that `ty` is declared from.
    pub fn parts(&self, ty: &Type) -> &'a [Id] {
        parts_among(ty, self.def_args(ty.id))
    }

    /// Whether `ty` or a part of it at any depth passes `test`. Stops at pointers. It walks the type on each call,
    /// so prefer [`Type::holds`].
    pub fn contains_type(&self, ty: Id, test: impl Fn(&Type) -> bool) -> bool {
        let (mut work, mut seen) = (Vec::new(), FxHashSet::default());
        let mut next = Some(ty);
        while let Some(id) = next {
            let ty = self.ty(id);
            if test(ty) {
                return true;
            }
            if !ty.is_pointer() {
                work.extend(self.parts(ty).iter().filter(|&&part| seen.insert(part)));
            }
            next = work.pop();
        }
        false
    }
}
