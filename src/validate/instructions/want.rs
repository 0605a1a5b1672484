//! The vocabulary of signatures: what an instruction wants of its result type or of one operand.
//!
//! A [`Want`] reads as the specification's phrase, `FLOAT.bits(32).vector_of(3)`, and prints as one in a message.

use std::fmt::Write;

use crate::grammar::FPEncoding;
use crate::validate::prelude::*;

/// An operand's place in its instruction, or [`RESULT`].
pub type Slot = u8;
pub const RESULT: Slot = Slot::MAX;

const SCALAR: u8 = 1;
const VECTOR: u8 = 2;
const MATRIX: u8 = 4;
const COOPERATIVE: u8 = 8;
const FORM_NAMES: [(u8, &str); 4] =
    [(SCALAR, "scalar"), (VECTOR, "vector"), (MATRIX, "matrix"), (COOPERATIVE, "cooperative matrix")];

const BOOLEAN: u8 = 1;
const UNSIGNED: u8 = 2;
const SIGNED: u8 = 4;
const IEEE: u8 = 8;
const BRAIN: u8 = 16;
const EIGHT_BIT: u8 = 32;
const MICROSCALING: u8 = 64;
const FLOATS: u8 = IEEE | BRAIN | EIGHT_BIT | MICROSCALING;
/// A wider name comes before the ones that it covers.
const SCALAR_NAMES: [(u8, &str); 9] = [
    (BOOLEAN, "Boolean"),
    (UNSIGNED | SIGNED, "integer"),
    (UNSIGNED, "unsigned integer"),
    (SIGNED, "signed integer"),
    (FLOATS, "float"),
    (IEEE, "IEEE 754 float"),
    (BRAIN, "BFloat16"),
    (EIGHT_BIT, "E4M3 or E5M2 float"),
    (MICROSCALING, "microscaling float"),
];

const SAME_TYPE: u8 = 1;
const SAME_SHAPE: u8 = 2;
const SAME_WIDTH: u8 = 4;
const SAME_COMPONENT: u8 = 8;
const TIE_NAMES: [(u8, &str); 4] =
    [(SAME_TYPE, "type"), (SAME_SHAPE, "shape"), (SAME_WIDTH, "bit width"), (SAME_COMPONENT, "component type")];

/// What must lie around the type that the rest of a [`Want`] describes.
#[derive(Clone, Copy)]
enum Wrapper {
    None,
    /// Into one of these storage classes, or into any if there are none.
    Pointer(&'static [u32]),
    /// Of this length, or of any if it is 0.
    Array(u32),
}

/// Which instructions may define the operand.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Any,
    Constant,
    Variable,
    MemoryObject,
}

/// A set of types. Each field narrows it, unless it is zero.
#[derive(Clone, Copy)]
pub struct Want {
    forms: u8,
    scalars: u8,
    /// The widths or-ed together, as each is a power of two.
    widths: u8,
    ties: u8,
    tied_to: Slot,
    source: Source,
    op: Op,
    /// Bit `n` allows `n` components.
    counts: u32,
    wrapper: Wrapper,
}

pub const ANY: Want = Want {
    forms: 0,
    scalars: 0,
    widths: 0,
    ties: 0,
    tied_to: RESULT,
    source: Source::Any,
    op: Op::Nop,
    counts: 0,
    wrapper: Wrapper::None,
};

const fn scalar(scalars: u8) -> Want {
    Want { forms: SCALAR, scalars, ..ANY }
}

pub const BOOL: Want = scalar(BOOLEAN);
pub const INT: Want = scalar(UNSIGNED | SIGNED);
pub const UINT: Want = scalar(UNSIGNED);
/// IEEE 754 only: most instructions cannot compute with the other encodings.
pub const FLOAT: Want = scalar(IEEE);
pub const BFLOAT: Want = scalar(BRAIN);
pub const FLOAT8: Want = scalar(EIGHT_BIT);
pub const MICRO_FLOAT: Want = scalar(MICROSCALING);
pub const ANY_FLOAT: Want = scalar(FLOATS);
pub const NUMBER: Want = INT.or(FLOAT);
pub const ANY_NUMBER: Want = INT.or(ANY_FLOAT);
pub const ANY_SCALAR: Want = ANY_NUMBER.or(BOOL);

// A plural is a scalar or a vector.
pub const BOOLS: Want = BOOL.or_vector();
pub const INTS: Want = INT.or_vector();
pub const UINTS: Want = UINT.or_vector();
pub const REALS: Want = FLOAT.or_vector();
pub const NUMBERS: Want = NUMBER.or_vector();

pub const I32: Want = INT.bits(32);
pub const U32: Want = UINT.bits(32);
pub const F32: Want = FLOAT.bits(32);
pub const VOID: Want = typed(Op::TypeVoid);
pub const AS_RESULT: Want = ANY.type_of(RESULT);

/// Any type that `op` declares.
pub const fn typed(op: Op) -> Want {
    Want { op, ..ANY }
}

impl Want {
    /// Also allows the scalars of `other`.
    pub const fn or(self, other: Want) -> Want {
        Want { scalars: self.scalars | other.scalars, ..self }
    }

    /// Several widths are or-ed together.
    pub const fn bits(self, widths: u8) -> Want {
        Want { widths, ..self }
    }

    pub const fn vector(self) -> Want {
        Want { forms: VECTOR, ..self }
    }

    pub const fn vector_of(self, count: u32) -> Want {
        self.vector().counts(&[count])
    }

    pub const fn matrix(self) -> Want {
        Want { forms: MATRIX, ..self }
    }

    pub const fn cooperative(self) -> Want {
        Want { forms: COOPERATIVE, ..self }
    }

    pub const fn or_vector(self) -> Want {
        Want { forms: self.forms | VECTOR, ..self }
    }

    pub const fn or_cooperative(self) -> Want {
        Want { forms: self.forms | COOPERATIVE, ..self }
    }

    /// The allowed numbers of components, or of a matrix's columns.
    pub const fn counts(mut self, mut counts: &[u32]) -> Want {
        while let [count, rest @ ..] = counts {
            self.counts |= 1 << *count;
            counts = rest;
        }
        self
    }

    const fn tie(self, tie: u8, tied_to: Slot) -> Want {
        assert!(self.ties == 0 || self.tied_to == tied_to, "every tie of a want goes to one slot");
        Want { ties: self.ties | tie, tied_to, ..self }
    }

    pub const fn type_of(self, slot: Slot) -> Want {
        self.tie(SAME_TYPE, slot)
    }

    /// As many components as `slot` has, or for a cooperative matrix its scope, rows, columns and use.
    pub const fn shape_of(self, slot: Slot) -> Want {
        self.tie(SAME_SHAPE, slot)
    }

    pub const fn width_of(self, slot: Slot) -> Want {
        self.tie(SAME_WIDTH, slot)
    }

    pub const fn component_of(self, slot: Slot) -> Want {
        self.tie(SAME_COMPONENT, slot)
    }

    /// A pointer to this, into any storage class if `classes` is empty. An untyped pointer points to anything.
    pub const fn pointer(self, classes: &'static [u32]) -> Want {
        Want { wrapper: Wrapper::Pointer(classes), ..self }
    }

    /// An array of this, of any length if `length` is 0.
    pub const fn array(self, length: u32) -> Want {
        Want { wrapper: Wrapper::Array(length), ..self }
    }

    /// Specialization constants included.
    pub const fn constant(self) -> Want {
        Want { source: Source::Constant, ..self }
    }

    pub const fn variable(self) -> Want {
        Want { source: Source::Variable, ..self }
    }

    /// A variable, a parameter or an access chain.
    pub const fn memory_object(self) -> Want {
        Want { source: Source::MemoryObject, ..self }
    }

    pub fn tied_to(&self) -> Slot {
        self.tied_to
    }

    /// Whether the instruction that defines `value` is of the wanted kind.
    #[inline]
    pub fn allows_source(&self, v: &Validator, value: Id) -> bool {
        self.source == Source::Any || self.has_source(v, value)
    }

    #[inline(never)]
    fn has_source(&self, v: &Validator, value: Id) -> bool {
        match self.source {
            Source::Any => true,
            Source::Constant => v.op_of(value).is_constant() || v.op_of(value) == Op::GraphConstantARM,
            Source::Variable => v.op_of(value) == Op::Variable,
            Source::MemoryObject => matches!(
                v.op_of(value),
                Op::Variable | Op::FunctionParameter | Op::AccessChain | Op::InBoundsAccessChain
            ),
        }
    }

    /// `other` is the type of the slot that this is tied to.
    #[inline(always)]
    pub fn allows(&self, v: &Validator, ty: &Type, other: &Type) -> bool {
        match self.wrapper {
            Wrapper::None => self.allows_bare(v, ty, other),
            _ => self.allows_wrapped(v, ty, other),
        }
    }

    #[inline(never)]
    fn allows_wrapped<'v>(&self, v: &'v Validator, mut ty: &'v Type, other: &Type) -> bool {
        match self.wrapper {
            Wrapper::Pointer(classes) if ty.is_pointer() && (classes.is_empty() || classes.contains(&ty.storage)) => {
                if ty.op == Op::TypeUntypedPointerKHR {
                    return true;
                }
                ty = v.ty(ty.element);
            }
            Wrapper::Array(length) if ty.op == Op::TypeArray && (length == 0 || length == ty.count) => {
                ty = v.ty(ty.element);
            }
            _ => return false,
        }
        self.allows_bare(v, ty, other)
    }

    #[inline(never)]
    fn allows_bare(&self, v: &Validator, ty: &Type, other: &Type) -> bool {
        self.contains(ty) && (self.ties == 0 || ty.id == other.id || self.ties_hold(v, ty, other))
    }

    /// Whether `ty` is in the set, leaving wrappers and ties aside.
    #[inline(always)]
    pub fn contains(&self, ty: &Type) -> bool {
        (self.forms == 0 || (self.forms & form_bit(ty) != 0 && self.scalars & scalar_bit(ty) != 0))
            && (self.widths == 0 || (ty.width.is_power_of_two() && u32::from(self.widths) & ty.width != 0))
            && (self.counts == 0 || ty.count == 0 || self.counts.checked_shr(ty.count).is_some_and(|bit| bit & 1 != 0))
            && (self.op == Op::Nop || self.op == ty.op)
    }

    #[inline(never)]
    fn ties_hold(&self, v: &Validator, ty: &Type, other: &Type) -> bool {
        self.ties & SAME_TYPE == 0
            && (self.ties & SAME_WIDTH == 0 || ty.width == other.width)
            && (self.ties & SAME_COMPONENT == 0 || ty.component == other.component)
            && (self.ties & SAME_SHAPE == 0 || same_shape(v, ty, other))
    }

    /// `other` names the slot that this is tied to.
    pub fn describe(&self, other: &str) -> String {
        let mut text = String::from(match self.source {
            Source::Any => "",
            Source::Constant => "a constant that is ",
            Source::Variable => "an OpVariable that is ",
            Source::MemoryObject => "a variable, parameter or access chain that is ",
        });
        let inner = self.describe_type(other);
        let _ = match self.wrapper {
            Wrapper::None => write!(text, "{inner}"),
            Wrapper::Pointer([]) => write!(text, "a pointer to {inner}"),
            Wrapper::Pointer(classes) => {
                let classes = list(classes.iter().map(|&class| Kind::StorageClass.name_of(class)), "or");
                write!(text, "a pointer into {classes} storage, to {inner}")
            }
            Wrapper::Array(0) => write!(text, "an array whose element is {inner}"),
            Wrapper::Array(length) => write!(text, "an array of {length} elements, each {inner}"),
        };
        text
    }

    fn describe_type(&self, other: &str) -> String {
        let bits_of = |mask: u32| (0..32).filter(move |bit| mask >> bit & 1 != 0);
        let mut text = if self.op != Op::Nop {
            format!("an {}", self.op)
        } else if self.forms != 0 {
            let widths = list(bits_of(self.widths.into()).map(|bit| format!("{}-bit ", 1 << bit)), "or");
            let (scalars, forms) = (names(&SCALAR_NAMES, self.scalars, "or"), names(&FORM_NAMES, self.forms, "or"));
            let phrase = format!("{widths}{scalars} {forms}").replace("  ", " ").replace(" ,", ",");
            format!("{} {phrase}", if phrase.starts_with(['i', 'u', 'I', 'E', '8']) { "an" } else { "a" })
        } else {
            "a value".into()
        };
        if self.counts != 0 {
            let parts = if self.forms == MATRIX { "columns" } else { "components" };
            let _ = write!(text, " of {} {parts}", list(bits_of(self.counts), "or"));
        }
        if self.ties != 0 {
            let _ = write!(text, " with the same {} as {other}", names(&TIE_NAMES, self.ties, "and"));
        }
        text
    }
}

fn names(table: &[(u8, &str)], mut mask: u8, conjunction: &str) -> String {
    let named = table.iter().filter(|&&(bits, _)| {
        let covered = mask & bits == bits;
        mask &= if covered { !bits } else { !0 };
        covered
    });
    list(named.map(|&(_, name)| name), conjunction)
}

/// "a, b or c".
pub fn list(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    match &items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        one => one.concat(),
    }
}

#[inline]
fn form_bit(ty: &Type) -> u8 {
    match ty.op {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => SCALAR,
        Op::TypeVector | Op::TypeVectorIdEXT => VECTOR,
        Op::TypeMatrix => MATRIX,
        _ if ty.is_cooperative_matrix() => COOPERATIVE,
        _ => 0,
    }
}

#[inline]
fn scalar_bit(ty: &Type) -> u8 {
    match (ty.scalar, ty.encoding) {
        (Scalar::None, _) => 0,
        (Scalar::Bool, _) => BOOLEAN,
        (Scalar::Int, _) if ty.signed => SIGNED,
        (Scalar::Int, _) => UNSIGNED,
        (Scalar::Float, NONE) => IEEE,
        (Scalar::Float, FPEncoding::BFloat16KHR) => BRAIN,
        (Scalar::Float, FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT) => EIGHT_BIT,
        (Scalar::Float, _) => MICROSCALING,
    }
}

/// Whether two counts can be equal. 0 stands for one that a specialization constant gives.
pub fn counts_agree(a: u32, b: u32) -> bool {
    a == b || a == 0 || b == 0
}

fn same_shape(v: &Validator, a: &Type, b: &Type) -> bool {
    if a.is_cooperative_matrix() || b.is_cooperative_matrix() {
        a.op == b.op && super::cooperative::Shape::of(v, a).agrees(&super::cooperative::Shape::of(v, b))
    } else {
        a.is_vector() == b.is_vector() && counts_agree(a.count, b.count)
    }
}
