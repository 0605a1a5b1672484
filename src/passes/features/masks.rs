//! The masks of memory and image operands, by which an access says that it is volatile or coherent.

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

/// The words that a mask takes up, with the operands of its bits.
pub fn mask_len(kind: Kind, mask: u32) -> usize {
    1 + set_bits(mask).filter_map(|bit| kind.enumerant(bit)).map(|bit| bit.operands.len()).sum::<usize>()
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
    let mut args = ir.args(inst).to_vec();
    if args.len() < mask_at {
        return;
    }
    if matches!(op, CopyMemory | CopyMemorySized) {
        // From 1.4 the source has a mask of its own, after the target's.
        let mut source_at = mask_at;
        if ir.is_at_least(4) {
            args.extend((args.len() == mask_at).then_some(0));
            source_at += mask_len(Kind::MemoryAccess, args[mask_at]);
            if args.len() == source_at {
                args.extend_from_within(mask_at..);
            }
        }
        qualify(ir, &mut args, source_at, &READ, of_access(ir, ir.arg(inst, 1)));
    }
    qualify(ir, &mut args, mask_at, &bits, of_access(ir, first));
    if args != ir.args(inst) {
        ir.rewrite(inst, op, &args);
    }
}

fn qualify(ir: &mut Ir, args: &mut Vec<u32>, at: usize, bits: &Bits, (is_volatile, scope): (bool, Option<u32>)) {
    if args.len() == at && (is_volatile || scope.is_some()) {
        args.push(0);
    }
    if is_volatile {
        args[at] |= bits.volatile;
    }
    if let Some(scope) = scope.filter(|_| args[at] & bits.scoped == 0) {
        args.insert(at + mask_len(bits.kind, args[at] & (bits.scoped - 1)), ir.uint(scope));
        args[at] |= bits.non_private | bits.scoped;
    }
}
