//! Folds one instruction at a time: constants, and algebra over its operands' definitions.
//!
//! - `value`, `lanes`, `linear`, `glsl` and `exact` compute with constants; `evaluate` is their door.
//! - `arithmetic`, `logic`, `extended`, `vectors`, `aggregates` and `memory` hold the rules, in the words of `site`.
//! - `float_mode` says what a rule may assume of floats. `docs/floats.md` lists the rules that change a value.
//!
//! A rule turns one instruction into at most one, unless it has a reason to expect that others will die.

mod aggregates;
mod arithmetic;
mod evaluate;
mod exact;
mod extended;
mod float_mode;
mod glsl;
mod lanes;
mod linear;
mod logic;
mod memory;
mod site;
mod value;
mod vectors;

#[cfg(test)]
mod tests;

use std::cell::{RefCell, RefMut};

use crate::analysis::pointers::MemoryKinds;
use crate::grammar::{OPS, Op, table};
use crate::ir::{Func, Id, Inst, Ir, SideTable};
use float_mode::FloatModes;
use site::{Site, Step, is_understood};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    Unchanged,
    /// The instruction now computes the same value more simply. Folding it again may go further.
    Rewritten,
    /// The instruction's value is this id, of the same type. The caller replaces it.
    Value(Id),
    /// The instruction had no result and no effect, as a store of `OpUndef` has, and is gone.
    Removed,
}

#[derive(Default)]
struct Uses {
    uncounted: Option<Func>,
    /// How often each id is used, up to 2.
    counts: SideTable<u8>,
}

/// What the module allows, and scratch space.
#[derive(Default)]
pub struct Folder {
    floats: FloatModes,
    /// Whether it runs as `--simplify-instructions`, which leaves access chains to their own pass, and picks a value
    /// for what the specification leaves undefined.
    standalone: bool,
    uses: RefCell<Uses>,
    /// Steps that long walks along chains of inserts may still take, in all.
    fuel: usize,
    pub memory: MemoryKinds,
    words: Vec<u32>,
}

impl Folder {
    pub fn new(ir: &Ir) -> Folder {
        let mut folder = Folder::default();
        folder.start(ir, false);
        folder
    }

    /// Makes it ready for a module. `standalone` is for `--simplify-instructions`.
    pub fn start(&mut self, ir: &Ir, standalone: bool) -> &mut Folder {
        (self.floats, self.standalone, self.fuel) = (FloatModes::new(ir), standalone, 32 * ir.inst_limit());
        let Uses { uncounted, counts } = self.uses.get_mut();
        *uncounted = None;
        counts.clear();
        self.memory.clear();
        self
    }

    /// Enables the rules that only pay when an operand has no other use, such as `a*x + a*y` to `a*(x + y)`.
    /// The counts are hints: stale ones can cost an instruction, and never make a result wrong.
    pub fn count_uses(&mut self, func: Func) {
        self.uses.get_mut().uncounted = Some(func);
    }

    /// Few functions ever ask, so the counting waits for that.
    fn uses(&self, ir: &Ir) -> RefMut<'_, SideTable<u8>> {
        RefMut::map(self.uses.borrow_mut(), |Uses { uncounted, counts }| {
            if let Some(func) = uncounted.take() {
                counts.clear();
                ir.for_each_inst(func, |inst| {
                    if !ir.is_debug(inst) {
                        ir.arg_ids(inst).for_each(|id| counts.set(id, (counts.get(id) + 1).min(2)));
                    }
                });
            }
            counts
        })
    }

    /// The operands must be resolved. New instructions go right before `inst`.
    #[inline]
    pub fn fold(&mut self, ir: &mut Ir, inst: Inst) -> Folded {
        let data = ir[inst];
        let Some(rules) = RULES[data.op as usize].filter(|_| is_understood(ir, data.result)) else {
            return Folded::Unchanged;
        };
        rules(&mut Site { ir, folder: self, inst, op: data.op, ty: data.ty, is_swapped: false })
            .unwrap_or(Folded::Unchanged)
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

    /// Counts uses, and folds each reachable instruction once, after those that it uses.
    pub fn fold_function(&mut self, ir: &mut Ir, func: Func) {
        self.count_uses(func);
        let cfg = ir.cfg(func);
        for number in (0..cfg.len()).filter(|&number| cfg.is_reachable(number)) {
            let mut cursor = ir.cursor(cfg.label(number));
            while let Some(inst) = cursor.next(ir) {
                ir.resolve_args(inst);
                if let Folded::Value(value) = self.fold_fully(ir, inst) {
                    ir.replace(ir[inst].result, value);
                }
            }
        }
    }
}

type Rules = Option<fn(&mut Site) -> Step>;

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
