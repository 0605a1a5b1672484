//! The masks of memory and image operands, by which an access says that it is aligned, volatile or coherent.

use crate::binary::set_bits;
use crate::grammar::{ImageOperands, Kind, MemoryAccess, Op};
use crate::ir::{Id, Inst, Ir};

/// The bits of one kind of mask, for reading or for writing.
struct Bits {
    kind: Kind,
    volatile: u32,
    non_private: u32,
    /// The one that takes a scope.
    scoped: u32,
}

const READ: Bits = Bits {
    kind: Kind::MemoryAccess,
    volatile: MemoryAccess::Volatile,
    non_private: MemoryAccess::NonPrivatePointer,
    scoped: MemoryAccess::MakePointerVisible,
};
const WRITE: Bits = Bits { scoped: MemoryAccess::MakePointerAvailable, ..READ };
const READ_TEXEL: Bits = Bits {
    kind: Kind::ImageOperands,
    volatile: ImageOperands::VolatileTexel,
    non_private: ImageOperands::NonPrivateTexel,
    scoped: ImageOperands::MakeTexelVisible,
};
const WRITE_TEXEL: Bits = Bits { scoped: ImageOperands::MakeTexelAvailable, ..READ_TEXEL };

/// A mask with the operands of its bits.
#[derive(Clone, Default)]
pub struct Mask {
    bits: u32,
    /// Each operand after its bit, in the order of the bits.
    operands: Vec<(u32, u32)>,
}

impl Mask {
    fn read(kind: Kind, words: &mut impl Iterator<Item = u32>) -> Option<Mask> {
        let bits = words.next()?;
        let count = |bit: u32| kind.enumerant(bit).map_or(0, |enumerant| enumerant.operands.len());
        let owners = set_bits(bits).flat_map(|bit| std::iter::repeat_n(bit, count(bit)));
        Some(Mask { bits, operands: owners.zip(words).collect() })
    }

    /// Those of a copy's target and source, from the words after its other operands. A single mask serves both.
    pub fn of_copy(words: &[u32]) -> [Mask; 2] {
        let mut words = words.iter().copied();
        let target = Mask::read(Kind::MemoryAccess, &mut words).unwrap_or_default();
        let source = Mask::read(Kind::MemoryAccess, &mut words).unwrap_or_else(|| target.clone());
        [target, source]
    }

    /// For a bit that takes one operand.
    pub fn set(&mut self, bit: u32, operand: u32) {
        self.clear(bit);
        self.bits |= bit;
        self.operands.insert(self.operands.partition_point(|&(owner, _)| owner < bit), (bit, operand));
    }

    pub fn clear(&mut self, bit: u32) {
        self.bits &= !bit;
        self.operands.retain(|&(owner, _)| owner != bit);
    }

    /// `args`, and then this mask unless it is empty.
    pub fn after(&self, args: &[u32]) -> Vec<u32> {
        args.iter().copied().chain(self.words().filter(|_| self.bits != 0)).collect()
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        std::iter::once(self.bits).chain(self.operands.iter().map(|&(_, operand)| operand))
    }

    fn qualify(&mut self, ir: &mut Ir, bits: &Bits, (is_volatile, scope): (bool, Option<u32>)) {
        if is_volatile {
            self.bits |= bits.volatile;
        }
        if let Some(scope) = scope.filter(|_| self.bits & bits.scoped == 0) {
            self.bits |= bits.non_private;
            self.set(bits.scoped, ir.uint(scope));
        }
    }
}

/// Adds to the masks of `inst` what `of_access` says of each pointer or image: whether it is volatile, and its scope if
/// it is coherent.
pub fn qualify_access(ir: &mut Ir, inst: Inst, of_access: impl Fn(&Ir, Id) -> (bool, Option<u32>)) {
    use Op::*;
    let (op, first) = (ir[inst].op, ir.arg(inst, 0));
    let (mask_at, bits) = match op {
        Load => (1, READ),
        Store | CopyMemory => (2, WRITE),
        CopyMemorySized => (3, WRITE),
        CooperativeMatrixLoadKHR | CooperativeMatrixLoadNV => (3, READ),
        CooperativeMatrixStoreKHR | CooperativeMatrixStoreNV => (4, WRITE),
        ImageRead | ImageSparseRead => (2, READ_TEXEL),
        ImageWrite => (3, WRITE_TEXEL),
        _ => return,
    };
    let old = ir.args(inst).to_vec();
    let Some((head, tail)) = old.split_at_checked(mask_at) else { return };
    let is_copy = matches!(op, CopyMemory | CopyMemorySized);
    // From 1.4 the source has a mask of its own, after the target's.
    let mut masks = if is_copy && ir.is_at_least(4) {
        Vec::from(Mask::of_copy(tail))
    } else {
        vec![Mask::read(bits.kind, &mut tail.iter().copied()).unwrap_or_default()]
    };
    if let Some(source) = masks.last_mut().filter(|_| is_copy) {
        source.qualify(ir, &READ, of_access(ir, ir.arg(inst, 1)));
    }
    masks[0].qualify(ir, &bits, of_access(ir, first));
    let is_left_out = tail.is_empty() && matches!(masks[..], [Mask { bits: 0, .. }]);
    let args: Vec<u32> = head.iter().copied().chain(masks.iter().flat_map(Mask::words)).collect();
    if !is_left_out && args != old {
        ir.rewrite(inst, op, &args);
    }
}
