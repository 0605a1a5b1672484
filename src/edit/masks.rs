//! The masks of memory and image operands, by which an access says that it is aligned, volatile or coherent.

use crate::binary::set_bits;
use crate::grammar::{Kind, Op};
use crate::ir::view::CopyMemory;
use crate::ir::{ImageOperands, Inst, Ir, MemoryAccess, Operand, Scope, Value};

/// What an access must say of its memory.
#[derive(Clone, Copy)]
pub struct Qualifier {
    pub is_volatile: bool,
    /// For coherent memory, the invocations that see each other's writes.
    pub scope: Option<Scope>,
}

/// The bits of one kind of mask, for reading or for writing. They are plain words, so that both kinds share the code.
struct Bits {
    kind: Kind,
    volatile: u32,
    non_private: u32,
    /// The one that takes a scope.
    scoped: u32,
}

const READ: Bits = Bits {
    kind: Kind::MemoryAccess,
    volatile: MemoryAccess::Volatile.bits(),
    non_private: MemoryAccess::NonPrivatePointer.bits(),
    scoped: MemoryAccess::MakePointerVisible.bits(),
};
const WRITE: Bits = Bits { scoped: MemoryAccess::MakePointerAvailable.bits(), ..READ };
const READ_TEXEL: Bits = Bits {
    kind: Kind::ImageOperands,
    volatile: ImageOperands::VolatileTexel.bits(),
    non_private: ImageOperands::NonPrivateTexel.bits(),
    scoped: ImageOperands::MakeTexelVisible.bits(),
};
const WRITE_TEXEL: Bits = Bits { scoped: ImageOperands::MakeTexelAvailable.bits(), ..READ_TEXEL };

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
    pub fn set(&mut self, bit: MemoryAccess, operand: impl Operand) {
        self.clear(bit);
        self.add(bit.bits(), operand);
    }

    pub fn clear(&mut self, bit: MemoryAccess) {
        self.bits &= !bit.bits();
        self.operands.retain(|&(owner, _)| owner != bit.bits());
    }

    /// For a bit that is not set, and takes one operand.
    fn add(&mut self, bit: u32, operand: impl Operand) {
        self.bits |= bit;
        self.operands.insert(self.operands.partition_point(|&(owner, _)| owner < bit), (bit, operand.word()));
    }

    /// The words of `operands`, and then this mask unless it is empty.
    pub fn after<T: Operand>(&self, operands: &[T]) -> Vec<u32> {
        operands.iter().map(|operand| operand.word()).chain(self.words().filter(|_| self.bits != 0)).collect()
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        std::iter::once(self.bits).chain(self.operands.iter().map(|&(_, operand)| operand))
    }

    fn qualify(&mut self, ir: &mut Ir, bits: &Bits, Qualifier { is_volatile, scope }: Qualifier) {
        if is_volatile {
            self.bits |= bits.volatile;
        }
        if let Some(scope) = scope.filter(|_| self.bits & bits.scoped == 0) {
            self.bits |= bits.non_private;
            self.add(bits.scoped, ir.uint(scope.word()));
        }
    }
}

/// Adds to the masks of `inst` what `qualifier_of` says of each pointer or image that it accesses.
pub fn qualify_access(ir: &mut Ir, inst: Inst, qualifier_of: impl Fn(&Ir, Value) -> Qualifier) {
    let op = ir[inst].op;
    let (mask_at, bits) = match op {
        Op::Load => (1, READ),
        Op::Store | Op::CopyMemory => (2, WRITE),
        Op::CopyMemorySized => (3, WRITE),
        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => (3, READ),
        Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixStoreNV => (4, WRITE),
        Op::ImageRead | Op::ImageSparseRead => (2, READ_TEXEL),
        Op::ImageWrite => (3, WRITE_TEXEL),
        _ => return,
    };
    // Each of these takes its pointer or its image first.
    let Some(accessed) = ir.operand::<Value>(inst, 0) else { return };
    let old = ir.words(inst).to_vec();
    let Some((head, tail)) = old.split_at_checked(mask_at) else { return };
    let copy = CopyMemory::at(ir, inst);
    // From 1.4 the source has a mask of its own, after the target's.
    let mut masks = if copy.is_some() && ir.is_at_least(4) {
        Vec::from(Mask::of_copy(tail))
    } else {
        vec![Mask::read(bits.kind, &mut tail.iter().copied()).unwrap_or_default()]
    };
    if let Some((mask, copy)) = masks.last_mut().zip(copy) {
        mask.qualify(ir, &READ, qualifier_of(ir, copy.source));
    }
    masks[0].qualify(ir, &bits, qualifier_of(ir, accessed));
    let is_left_out = tail.is_empty() && matches!(masks[..], [Mask { bits: 0, .. }]);
    let new: Vec<u32> = head.iter().copied().chain(masks.iter().flat_map(Mask::words)).collect();
    if !is_left_out && new != old {
        ir.rewrite(inst, op, &new);
    }
}
