//! Finds the rules for an instruction, and runs them.

use super::folder::{Folded, Folder};
use super::site::{Site, Step, is_understood};
use super::{aggregates, arithmetic, extended, logic, memory, vectors};
use crate::grammar::{OPS, Op, table};
use crate::ir::{Func, Inst, Ir};

impl Folder {
    #[inline]
    pub fn has_rules(op: Op) -> bool {
        HAS_RULES[op as usize]
    }

    /// Whether [`Folder::evaluate`] may stand for this instruction, decorations and all.
    #[inline]
    pub fn can_evaluate(ir: &Ir, inst: Inst) -> bool {
        let data = &ir[inst];
        data.ty().is_some() && Folder::has_rules(data.op) && is_understood(ir, inst) && !ir.is_continued(inst)
    }

    /// The operands must be resolved. New instructions go right before `inst`.
    #[inline]
    pub fn fold(&mut self, ir: &mut Ir, inst: Inst) -> Folded {
        let op = ir[inst].op;
        let Some(rules) = RULES[op as usize].filter(|_| is_understood(ir, inst)) else {
            return Folded::Unchanged;
        };
        rules(&mut Site { ir, folder: self, inst, op, is_swapped: false }).unwrap_or(Folded::Unchanged)
    }

    /// Folds while that rewrites, and no more than a few times, as unreachable code can be circular.
    #[inline]
    pub fn fold_fully(&mut self, ir: &mut Ir, inst: Inst) -> Folded {
        let mut outcome = Folded::Unchanged;
        for _ in 0..16 {
            match self.fold(ir, inst) {
                Folded::Unchanged => break,
                Folded::Rewritten => outcome = Folded::Rewritten,
                last => return last,
            }
        }
        outcome
    }

    /// Counts uses, and folds each reachable instruction once, after those that it uses. Says whether another walk may
    /// fold more: after the phi of a loop, or among the instructions that this one has made.
    pub fn fold_function(&mut self, ir: &mut Ir, func: Func) -> bool {
        self.count_uses(func);
        let (cfg, edits, first_new) = (ir.cfg(func), ir.edits(), ir.next_id());
        for block in cfg.blocks().filter(|&block| cfg.is_reachable(block)) {
            let mut cursor = ir.cursor(cfg.label(block));
            while let Some(inst) = cursor.next(ir) {
                if Folder::has_rules(ir[inst].op) {
                    self.fold_in_place(ir, inst);
                }
            }
        }
        if edits == ir.edits() {
            return false;
        }
        let (mut again, walked) = (ir.ids_since(first_new).any(|id| !ir.is_global(id)), ir.edits());
        for block in cfg.blocks().filter(|&block| cfg.predecessors(block).iter().next_back() >= Some(block)) {
            let mut phis = ir.phi_cursor(cfg.label(block));
            while let Some(phi) = phis.next(ir).filter(|_| cfg.is_reachable(block)) {
                self.fold_in_place(ir, phi);
            }
            again |= walked != ir.edits();
        }
        again
    }

    #[inline]
    fn fold_in_place(&mut self, ir: &mut Ir, inst: Inst) {
        ir.resolve_operands(inst);
        if let Folded::Value(value) = self.fold_fully(ir, inst) {
            ir.replace(ir[inst].value(), value);
        }
    }
}

type Rules = Option<fn(&mut Site) -> Step>;

static HAS_RULES: [bool; OPS.len()] = table!(OPS, false, |info| rules_for(info.op).is_some());
static RULES: [Rules; OPS.len()] = table!(OPS, None, |info| rules_for(info.op));

#[rustfmt::skip]
const fn rules_for(op: Op) -> Rules {
    use Op::*;
    Some(match op {
        IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseAnd | BitwiseOr | BitwiseXor | ShiftLeftLogical
        | ShiftRightLogical | ShiftRightArithmetic => arithmetic::integer,
        FAdd | FSub | FMul | FDiv | FMod | FRem => arithmetic::float,
        VectorTimesScalar | MatrixTimesScalar | Dot | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix
            => arithmetic::product,
        SNegate | FNegate => arithmetic::negation,
        Not | BitReverse | BitCount | Transpose | Bitcast | UConvert | SConvert | FConvert | ConvertFToU | ConvertFToS
        | ConvertSToF | ConvertUToF | QuantizeToF16 | IsNan | IsInf | IsFinite | IsNormal | SignBitSet
            => arithmetic::unary,
        BitFieldInsert | BitFieldSExtract | BitFieldUExtract | OuterProduct | IAddCarry | ISubBorrow | UMulExtended
        | SMulExtended | SDot | UDot | SUDot | Ordered | Unordered | LessOrGreater => |site| site.evaluated(),

        IEqual | INotEqual | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan | SLessThanEqual
        | SGreaterThan | SGreaterThanEqual | FOrdEqual | FOrdNotEqual | FOrdLessThan | FOrdLessThanEqual
        | FOrdGreaterThan | FOrdGreaterThanEqual | FUnordEqual | FUnordNotEqual | FUnordLessThan | FUnordLessThanEqual
        | FUnordGreaterThan | FUnordGreaterThanEqual => logic::comparison,
        LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual => logic::connective,
        LogicalNot | Any | All => logic::unary,
        Select => logic::select,
        Phi => logic::phi,
        ExtInst => extended::glsl,

        VectorShuffle => vectors::shuffle,
        VectorExtractDynamic | VectorInsertDynamic => vectors::dynamic,
        CompositeConstruct => aggregates::construct,
        CompositeExtract => aggregates::extract,
        CompositeInsert => aggregates::insert,
        CopyObject | CopyLogical => aggregates::copy,

        AccessChain | InBoundsAccessChain => memory::chain,
        Store => memory::store,
        Image => memory::image,
        ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod
        | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod | ImageFetch | ImageGather | ImageDrefGather | ImageRead | ImageWrite
        | ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod | ImageSparseSampleDrefImplicitLod
        | ImageSparseSampleDrefExplicitLod | ImageSparseFetch | ImageSparseGather | ImageSparseDrefGather
        | ImageSparseRead => memory::texel_offset,
        _ => return None,
    })
}
