//! Clamps the indexes of typed and untyped access chains.

use rustc_hash::FxHashMap;

use super::Refusal;
use super::clamp::{Count, clamp_to_count, clamp_to_number};
use crate::analysis::memory::data_type;
use crate::grammar::{Class, Op};
use crate::ir::view::{AnyVariable, Chain, CopyMemory, CopyObject, Load, Store, StructType, UntypedChain};
use crate::ir::{Builder, Decoration, Field, Inst, Ir, Marks, Section, Signedness, StorageClass, Type, Value};

/// How many copies of a pointer may lie between a runtime array's struct and its use.
const MAX_COPIES: usize = 256;

/// A chain of either kind, or a copy of a pointer, which has no index.
#[derive(Clone, Copy)]
struct Link {
    inst: Inst,
    base: Value,
    /// The type that an untyped chain's indexes walk.
    base_type: Option<Type>,
    first_index: usize,
}

impl Link {
    fn at(ir: &Ir, inst: Inst) -> Option<Link> {
        if let Some(UntypedChain { base, base_type, .. }) = UntypedChain::at(ir, inst) {
            return Some(Link {
                inst,
                base,
                base_type: Some(base_type),
                first_index: UntypedChain::base.position() + 1,
            });
        }
        let copied =
            || CopyObject::at(ir, inst).map(|copy| copy.source).filter(|&source| ir.class_of(source).is_some());
        let base = Chain::at(ir, inst).map(|chain| chain.base).or_else(copied)?;
        Some(Link { inst, base, base_type: None, first_index: Chain::base.position() + 1 })
    }

    fn indexes(self, ir: &Ir) -> Vec<Value> {
        (self.first_index..ir.word_count(self.inst)).filter_map(|at| ir.operand(self.inst, at)).collect()
    }
}

#[derive(Default)]
pub struct Chains {
    /// What each link so far leads to, which the type of an untyped pointer does not say.
    pointees: FxHashMap<Value, Type>,
    /// For a runtime array and its offset, a block of just that, by which a buffer can be measured.
    blocks: FxHashMap<(Type, u32), Type>,
}

impl Chains {
    /// Does nothing for an instruction that is no [`Link`].
    pub fn clamp(&mut self, ir: &mut Ir, inst: Inst) -> Result<(), Refusal> {
        const UNKNOWN: Refusal = "indexes a type whose length is not known";
        /// The operand of `OpTypeArray` and `OpTypeVectorIdEXT` that counts their parts.
        const LENGTH: usize = 1;
        let Some(link) = Link::at(ir, inst) else { return Ok(()) };
        let mut part = self.walked(ir, link);
        for (depth, index) in link.indexes(ir).into_iter().enumerate() {
            let ty = part.ok_or(UNKNOWN)?;
            let clamped = match ir.op_of(ty) {
                Op::TypeStruct if ir.indexed_type(ty, index).is_some() => index,
                Op::TypeStruct => return Err("has an index that names no member"),
                Op::TypeVector | Op::TypeMatrix => {
                    clamp_to_number(ir, inst, index, ir.part_count(ty).ok_or(UNKNOWN)?.into())?
                }
                Op::TypeArray | Op::TypeVectorIdEXT => {
                    let length = ir.operand(ir.def(ty), LENGTH).ok_or(UNKNOWN)?;
                    match ir.const_bits(length) {
                        Some(count) => clamp_to_number(ir, inst, index, count)?,
                        None => clamp_to_count(ir, inst, index, Count::AtLeastOne(length))?,
                    }
                }
                Op::TypeRuntimeArray => {
                    let count = self.runtime_length(ir, link, depth, ty);
                    let count = count.ok_or("indexes a runtime array that is not known to end a buffer")?;
                    clamp_to_count(ir, inst, index, Count::MaybeZero(count))?
                }
                _ => return Err(UNKNOWN),
            };
            if ir.marks(index).intersects(Marks::NON_UNIFORM) {
                ir.mark_non_uniform(clamped);
            }
            ir.set(inst, Field::at(link.first_index + depth), clamped);
            part = ir.indexed_type(ty, index);
        }
        self.pointees.extend(part.map(|part| (ir[inst].value(), part)));
        Ok(())
    }

    /// The untyped pointer that the instruction takes for a type that may not fit in what it points to.
    pub fn reinterpreted(&self, ir: &Ir, inst: Inst) -> Option<Value> {
        let (pointer, taken) = if let Some(chain) = UntypedChain::at(ir, inst) {
            // A runtime array is measured, so it takes no more room than there is.
            let is_measured = |ty: Type| ir.op_of(ty) == Op::TypeRuntimeArray;
            let block = StructType::of(ir, chain.base_type);
            if block.map_or(is_measured(chain.base_type), |block| block.members(ir).all(is_measured)) {
                return None;
            }
            (chain.base, chain.base_type)
        } else if let Some(Store { pointer, value, .. }) = Store::at(ir, inst) {
            (pointer, ir.type_of(value))
        } else if let Some(CopyMemory { target, source, .. }) = CopyMemory::at(ir, inst) {
            let typed = |typed: Value, other: Value| Some((other, ir.pointee_of(typed)?));
            typed(target, source).or_else(|| typed(source, target))?
        } else if Load::at(ir, inst).is_some() || ir[inst].op.class() == Class::Atomic {
            let mut values = ir.values(inst);
            (values.next()?, ir[inst].ty().or_else(|| values.next_back().map(|stored| ir.type_of(stored)))?)
        } else {
            return None;
        };
        let bits = |ty: Type| {
            let (lane, count) = ir.lanes(ty);
            ir.scalar(lane).map(|scalar| u64::from(scalar.width) * u64::from(count))
        };
        let fits = |held: Type| held == taken || bits(taken).zip(bits(held)).is_some_and(|(taken, held)| taken <= held);
        (ir.pointee_of(pointer).is_none() && !self.pointee(ir, pointer).is_some_and(fits)).then_some(pointer)
    }

    fn pointee(&self, ir: &Ir, pointer: Value) -> Option<Type> {
        data_type(ir, pointer).or_else(|| self.pointees.get(&pointer).copied())
    }

    fn walked(&self, ir: &Ir, link: Link) -> Option<Type> {
        link.base_type.or_else(|| self.pointee(ir, link.base))
    }

    /// Whether the pointer is where a storage buffer starts, the only place from which one can be measured.
    fn is_buffer(&self, ir: &Ir, pointer: Value) -> bool {
        let is_block = |ty: Type| ir.marks(ty).intersects(Marks::BLOCK);
        ir.class_of(pointer) == Some(StorageClass::StorageBuffer)
            && self.pointee(ir, pointer).map_or(AnyVariable::of(ir, pointer).is_some(), is_block)
    }

    /// The length of `array`, which the first `depth` indexes of `chain` lead to.
    fn runtime_length(&mut self, ir: &mut Ir, chain: Link, depth: usize, array: Type) -> Option<Value> {
        let (before, uint) = (Builder::before(chain.inst), ir.int_type(32, Signedness::Unsigned));
        // The last of those indexes is the array's place in its struct. With none, that index is in an earlier chain.
        let (mut owner, mut path, mut copies) = (chain, chain.indexes(ir), 0..MAX_COPIES);
        path.truncate(depth);
        while path.is_empty() {
            if self.is_buffer(ir, owner.base) {
                let block = self.block_of(ir, array, 0);
                return Some(before.value(ir, Op::UntypedArrayLengthKHR, uint, (block, owner.base, 0)));
            }
            copies.next()?;
            owner = Link::at(ir, ir.def(owner.base))?;
            path = owner.indexes(ir);
        }
        let member = ir.const_u32(path.pop()?)?;
        let ty = ir.chain_type(self.walked(ir, owner)?, path.iter().copied())?;
        if ir.op_of(ty) != Op::TypeStruct || ir.part_type(ty, member) != Some(array) {
            return None;
        }
        let mut pointer = owner.base;
        if !path.is_empty() {
            let pointer_type = match owner.base_type {
                Some(_) => ir[owner.inst].value_type(),
                None => ir.pointer_type(ir.class_of(owner.base)?, ty),
            };
            let operands = (owner.base_type, owner.base, &path);
            pointer = before.carrying(owner.base).value(ir, ir[owner.inst].op, pointer_type, operands);
            for source in path.into_iter().chain([ir[owner.inst].value(), ir[chain.inst].value()]) {
                ir.carry(source, pointer);
            }
            self.pointees.insert(pointer, ty);
        }
        if owner.base_type.is_none() {
            return Some(before.value(ir, Op::ArrayLength, uint, (pointer, member)));
        }
        self.is_buffer(ir, pointer).then_some(())?;
        let block = if ir.marks(ty).intersects(Marks::BLOCK) {
            (ty, member)
        } else {
            let offset = *ir.member_decoration(ty, member, Decoration::Offset)?.first()?;
            (self.block_of(ir, array, offset), 0)
        };
        Some(before.value(ir, Op::UntypedArrayLengthKHR, uint, (block.0, pointer, block.1)))
    }

    fn block_of(&mut self, ir: &mut Ir, array: Type, offset: u32) -> Type {
        *self.blocks.entry((array, offset)).or_insert_with(|| {
            let block = Builder::new_type(ir, Op::TypeStruct, array);
            ir.decorate(block, Decoration::Block, ());
            Builder::in_section(Section::Annotations).effect(
                ir,
                Op::MemberDecorate,
                (block, 0, Decoration::Offset, offset),
            );
            block
        })
    }
}
