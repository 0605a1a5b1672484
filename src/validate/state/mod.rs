//! What the rules know about a module. It is complete before the first rule of a family runs, and never changes.
//!
//! Every query is safe on an id that is undefined or of the wrong kind, and answers with a neutral value.

mod decorations;
mod features;
mod functions;
mod matching;
mod memory;
mod origins;
mod reach;
mod static_uses;
mod type_table;
mod types;
mod variables;

use std::cell::{Cell, OnceCell};
use std::mem::take;

use rustc_hash::FxHashSet;

pub use decorations::Decorated;
pub use features::STORAGE_16_BIT;
pub use functions::{Block, EntryPoint, Function};
pub use type_table::TypeTable;
pub use types::{Holds, Scalar, Type};
pub use variables::Variable;

use super::ValidatorOptions;
use super::report::Reports;
use crate::TargetEnv;
use crate::binary::{Id, IdMap, Inst, Module};
use crate::grammar::{AddressingModel, ExtSet, OPS, Op, table};
use crate::support::graph::{Graph, NONE};
use crate::support::spare::Spare;

/// Places in the validator's tables. Place 0 of `types` is no type.
#[derive(Clone, Copy, Default)]
struct IdFacts {
    as_type: u32,
    value_type: u32,
    /// The place of its first decoration, plus 1.
    decorations: u32,
    /// A bit for the kind, modulo 32, of each decoration on it or its members. Most questions end here.
    decoration_kinds: u32,
}

/// What `collect` wants of an instruction, besides its type and its place.
#[derive(Clone, Copy)]
enum Collected {
    Nothing,
    Type,
    Variable,
    Decoration,
    MemberDecoration,
    /// It starts or ends a function or a block.
    Boundary,
    Call,
    EntryPoint,
    Mode,
    MemoryModel,
    GroupUse,
}

static COLLECTED: [Collected; OPS.len()] = table!(OPS, Collected::Nothing, |info| match info.op {
    Op::Function | Op::Label | Op::FunctionEnd => Collected::Boundary,
    Op::EntryPoint | Op::ConditionalEntryPointINTEL => Collected::EntryPoint,
    Op::MemoryModel => Collected::MemoryModel,
    Op::ExecutionMode | Op::ExecutionModeId => Collected::Mode,
    Op::Decorate | Op::DecorateId | Op::DecorateString => Collected::Decoration,
    Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => Collected::MemberDecoration,
    Op::GroupDecorate | Op::GroupMemberDecorate => Collected::GroupUse,
    Op::FunctionCall => Collected::Call,
    op if op.is_variable() => Collected::Variable,
    op if op.is_type() => Collected::Type,
    op if op.is_terminator() => Collected::Boundary,
    _ => Collected::Nothing,
});

/// What few modules need, each part worked out on first use.
#[derive(Default)]
pub(super) struct RareFacts {
    pub instructions: super::instructions::Facts,
    /// From each instruction to those that use its result.
    users: OnceCell<Graph>,
    origins: origins::Origins,
    /// Each struct with each kind of decoration on its members. Only a very wide struct needs it.
    member_kinds: OnceCell<FxHashSet<(Id, u32)>>,
    /// Pairs of types that are known to match logically.
    matched: Cell<FxHashSet<(Id, Id)>>,
    /// From each function to the entry points that start at it.
    starts: OnceCell<Graph>,
    /// The names of the extensions, if they are many.
    extensions: OnceCell<FxHashSet<String>>,
}

pub struct Validator<'a> {
    pub module: &'a Module<'a>,
    pub insts: &'a [Inst],
    pub env: TargetEnv,
    pub options: &'a ValidatorOptions,
    /// The header's version word.
    pub version: u32,
    pub is_vulkan: bool,
    pub addressing_model: u32,
    pub memory_model: u32,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    pub entry_points: Vec<EntryPoint<'a>>,
    /// What is decorated as the `WorkgroupSize` built-in.
    pub workgroup_size: Option<&'a Inst>,
    /// The use of a decoration group that passed [`Self::group_budget`]. No group is applied then.
    pub group_over_budget: Option<&'a Inst>,
    pub(super) reports: Reports,
    words: &'a [u32],
    features: features::Features<'a>,
    ids: IdMap<IdFacts>,
    types: Vec<Type>,
    /// The [`Holds`] bits of all types together.
    held: u32,
    decorations: Vec<Decorated<'a>>,
    /// A bit for the kind of each of them. The last stands for all higher ones.
    decoration_kinds: u64,
    /// The variables before the first function.
    globals: Vec<&'a Inst>,
    /// Sorted by the function that they apply to.
    modes: Vec<&'a Inst>,
    /// By instruction.
    places: Vec<functions::Place>,
    static_uses: OnceCell<static_uses::StaticUses>,
    rare: OnceCell<Box<RareFacts>>,
    pub(super) kept: Box<memory::Tables>,
}

/// Which errors a run reports.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Errors {
    First,
    All,
}

impl<'a> Validator<'a> {
    /// It knows nothing until [`Validator::collect`]. It is large, so that works on it in its place.
    #[inline(always)]
    pub(super) fn new(module: &'a Module<'a>, env: TargetEnv, options: &'a ValidatorOptions, errors: Errors) -> Self {
        let all = errors == Errors::All;
        let mut kept: Box<memory::Tables> = Spare::take();
        Validator {
            module,
            insts: &module.insts,
            env,
            options,
            version: module.header.version,
            is_vulkan: env.is_vulkan(),
            addressing_model: NONE,
            memory_model: NONE,
            functions: take(&mut kept.functions),
            blocks: take(&mut kept.blocks),
            entry_points: take(&mut kept.entry_points),
            workgroup_size: None,
            group_over_budget: None,
            reports: Reports::new(all),
            words: &module.words,
            features: features::Features::default(),
            ids: take(&mut kept.ids),
            types: take(&mut kept.types),
            held: 0,
            decorations: take(&mut kept.decorations),
            decoration_kinds: 0,
            globals: take(&mut kept.globals),
            modes: take(&mut kept.modes),
            places: take(&mut kept.places),
            static_uses: OnceCell::new(),
            rare: OnceCell::new(),
            kept,
        }
    }

    pub(super) fn rare(&self) -> &RareFacts {
        self.rare.get_or_init(Box::default)
    }

    /// Takes any sequence of instructions, however it is laid out.
    #[inline(never)]
    pub(super) fn collect(&mut self) {
        self.ids.reset(self.module.header.bound, self.words.len());
        self.places.reserve(self.insts.len());
        self.types.push(Type::NONE);
        self.collect_features();
        let mut place = functions::Place::OUTSIDE;
        let (mut calls, mut group_uses) = (self.kept.pairs.take(), Vec::new());
        calls.clear();
        for inst in self.insts {
            self.ids.get_mut(inst.result).value_type = self.ids.get(inst.ty).as_type;
            self.places.push(place);
            match COLLECTED[inst.op as usize] {
                Collected::Nothing => {}
                Collected::Type => self.add_type(inst),
                Collected::Variable if self.functions.is_empty() => self.globals.push(inst),
                Collected::Variable => {}
                Collected::Decoration => self.add_decoration(inst, Collected::Decoration),
                Collected::MemberDecoration => self.add_decoration(inst, Collected::MemberDecoration),
                Collected::Boundary => self.move_on(inst, &mut place),
                Collected::Call => calls.push((place.function, self.arg(inst, 0))),
                Collected::EntryPoint => {
                    let conditions = usize::from(inst.op == Op::ConditionalEntryPointINTEL);
                    self.entry_points.push(EntryPoint::new(inst, &self.args(inst)[conditions..]));
                }
                Collected::Mode => self.modes.push(inst),
                Collected::MemoryModel => [self.addressing_model, self.memory_model] = self.operands(inst),
                Collected::GroupUse => group_uses.push(inst),
            }
        }
        self.index_decorations(&group_uses);
        self.link_functions(&mut calls);
        self.kept.pairs.set(calls);
    }

    /// The operand words after the result type and the result.
    #[inline]
    pub fn args(&self, inst: &Inst) -> &'a [u32] {
        &self.words[inst.arg_range()]
    }

    /// Word `n` of [`Self::args`], or 0 if there are fewer.
    #[inline]
    pub fn arg(&self, inst: &Inst, n: usize) -> u32 {
        let args = inst.arg_range();
        if n < args.len() {
            return self.words[args.start + n];
        }
        std::hint::cold_path();
        0
    }

    /// The first `N` of [`Self::args`], padded with 0: `let [pointer, value] = v.operands(inst);`.
    #[inline]
    pub fn operands<const N: usize>(&self, inst: &Inst) -> [u32; N] {
        let args = self.args(inst);
        std::array::from_fn(|n| args.get(n).copied().unwrap_or(0))
    }

    #[inline]
    pub fn def(&self, id: Id) -> Option<&'a Inst> {
        self.module.def(id)
    }

    /// The opcode that defines `id`, or `Nop`.
    #[inline]
    pub fn op_of(&self, id: Id) -> Op {
        self.def(id).map_or(Op::Nop, |inst| inst.op)
    }

    /// The operands of the instruction that defines `id`, or none.
    #[inline]
    pub fn def_args(&self, id: Id) -> &'a [u32] {
        self.def(id).map_or(&[], |inst| self.args(inst))
    }

    /// The set and the number, if `inst` is an extended instruction.
    #[inline(always)]
    pub fn ext_inst(&self, inst: &Inst) -> Option<(ExtSet, u32)> {
        if inst.op.is_ext_inst() { self.set_and_number(inst) } else { None }
    }

    #[inline(never)]
    fn set_and_number(&self, inst: &Inst) -> Option<(ExtSet, u32)> {
        let [import, number] = self.operands(inst);
        Some((crate::binary::Definitions::ext_set(self.module, import)?, number))
    }

    /// Whether `inst` is an extended instruction that is non-semantic or describes source code.
    #[inline]
    pub fn is_non_semantic_or_debug(&self, inst: &Inst) -> bool {
        self.ext_inst(inst).is_some_and(|(set, _)| set.is_non_semantic() || set.is_debug_info())
    }

    /// The instructions that use `id` as an operand or as their result type, in order, once for each use.
    /// The first call costs two walks over the module, so keep it off the path of ordinary shaders.
    pub fn users(&self, id: Id) -> impl Iterator<Item = &'a Inst> {
        let users = self.rare().users.get_or_init(|| {
            let mut edges = Vec::with_capacity(self.words.len() / 2);
            for inst in self.insts {
                let used = self.def(inst.ty).into_iter().chain(self.module.arg_ids(inst).filter_map(|id| self.def(id)));
                used.for_each(|def| edges.push((def.index, inst.index)));
            }
            let mut graph = Graph::default();
            graph.rebuild(self.insts.len(), edges.iter().copied());
            graph
        });
        let insts = self.insts;
        self.def(id).map_or(&[][..], |def| users.edges(def.index)).iter().map(move |&at| &insts[at as usize])
    }

    /// Legalization removes the pointers that the option to relax them allows.
    pub fn relaxes_logical_pointers(&self) -> bool {
        self.options.relax_logical_pointer || self.options.before_hlsl_legalization
    }

    /// Whether the module has logical pointers, and the options leave their rules on.
    pub fn restricts_logical_pointers(&self) -> bool {
        matches!(self.addressing_model, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64)
            && !self.relaxes_logical_pointers()
    }

    /// The value of an integer `OpConstant` or `OpConstantNull`, zero-extended. A specialization constant has none.
    #[inline]
    pub fn const_u64(&self, id: Id) -> Option<u64> {
        let (inst, ty) = (self.def(id)?, self.type_of(id));
        match inst.op {
            Op::Constant if ty.is_int() => Some(self.literal_bits(inst)),
            Op::ConstantNull if ty.is_int() => Some(0),
            _ => None,
        }
    }

    /// As [`Self::const_u64`], sign-extended from the type's width whatever its signedness.
    pub fn const_i64(&self, id: Id) -> Option<i64> {
        let spare = 64 - self.type_of(id).width.clamp(1, 64);
        self.const_u64(id).map(|bits| (bits << spare) as i64 >> spare)
    }

    /// As [`Self::const_u64`], for a 32-bit integer only.
    #[inline]
    pub fn const_u32(&self, id: Id) -> Option<u32> {
        self.const_u64(id).filter(|_| self.type_of(id).width == 32).map(|bits| bits as u32)
    }

    /// The low 64 bits of the literal in an `OpConstant` or `OpSpecConstant`.
    #[inline]
    pub fn literal_bits(&self, inst: &Inst) -> u64 {
        let [low, high] = self.operands(inst);
        u64::from(high) << 32 | u64::from(low)
    }
}
