//! Which values are computed from `ViewIndex`. Where that is in doubt, the answer is no.
//!
//! A vector is followed lane by lane, and any other value as a whole. A pointer depends on the view if all that it
//! points to does. So does a variable that is only ever given such values, and a parameter that is by every call.

use Op::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_tree::CallTree;
use crate::grammar::Class;
use crate::validate::prelude::*;

/// A bit for each lane of a vector of up to four. Any other value has all or none.
type Lanes = u8;
const ALL: Lanes = 0xF;

pub struct ViewDependence(FxHashMap<Id, Lanes>);

impl ViewDependence {
    /// `sources` are the pointers to `ViewIndex`. An id is visited once for each lane at most.
    pub fn new(v: &Validator, tree: &CallTree, sources: impl Iterator<Item = Id>) -> ViewDependence {
        let mut work: Vec<_> = sources.map(|id| (id, ALL)).collect();
        let (mut flows, mut found) = (Flows::default(), FxHashMap::<Id, Lanes>::default());
        tree.insts().for_each(|inst| flows.add(v, inst));
        while let Some((id, lanes)) = work.pop() {
            let known = found.entry(id).or_default();
            let lanes = filled(v.type_of(id), *known | lanes);
            if std::mem::replace(known, lanes) == lanes {
                continue;
            }
            let users = v.users(id).filter(|user| user.result != 0 && !flows.forwarded.contains(&user.result));
            work.extend(users.map(|user| (user.result, passed_on(v, user, id, lanes))));
            for &flow in flows.from.get(&id).into_iter().flatten() {
                match flow {
                    Flow::Copied(to) => work.push((to, lanes)),
                    Flow::Chooses(phi) => work.push((phi, ALL)),
                    Flow::Given(holder) if lanes == ALL => {
                        let others = flows.gifts.entry(holder).or_default();
                        *others -= 1;
                        work.extend((*others == 0).then_some((holder, ALL)));
                    }
                    Flow::Given(_) => {}
                }
            }
        }
        ViewDependence(found)
    }

    /// Whether any part of the value does.
    pub fn depends(&self, id: Id) -> bool {
        self.0.get(&id).is_some_and(|&lanes| lanes != 0)
    }
}

/// 0 for what is not followed lane by lane.
fn lane_count(ty: &Type) -> u32 {
    if ty.is_vector() && ty.count <= 4 { ty.count } else { 0 }
}

/// [`ALL`] if `lanes` has every lane of `ty`.
fn filled(ty: &Type, lanes: Lanes) -> Lanes {
    let every = (1 << lane_count(ty)) - 1;
    if every != 0 && lanes & every == every { ALL } else { lanes }
}

/// The lanes of the result of `user` that depend on those of its operand `id`.
fn passed_on(v: &Validator, user: &Inst, id: Id, lanes: Lanes) -> Lanes {
    let (args, from, to) = (v.args(user), v.type_of(id), v.ty(user.ty));
    let all_if = |holds: bool| if holds { ALL } else { 0 };
    let has_lane = |lane: u32| lane < lane_count(from) && lanes >> lane & 1 != 0;
    let (is_whole, width) = (lanes == ALL, lane_count(to));
    match user.op {
        Load | AccessChain | InBoundsAccessChain => all_if(is_whole),
        Phi | CopyObject | CopyLogical => lanes,
        // The function stands for what it returns. Its arguments reach that through its parameters.
        FunctionCall if args[0] == id => lanes,
        CompositeExtract => all_if(is_whole || args.get(1).is_some_and(|&lane| has_lane(lane))),
        VectorExtractDynamic => all_if(is_whole),
        CompositeConstruct if width != 0 && args.len() <= 4 => {
            let (mut passed, mut first) = (0u32, 0);
            for &part in args {
                let count = lane_count(v.type_of(part)).max(1);
                passed |= if part == id { (u32::from(lanes) & ((1 << count) - 1)) << first } else { 0 };
                first += count;
            }
            passed as Lanes & ALL
        }
        CompositeInsert if width != 0 && args.len() == 3 && args[2] < width => {
            let lane = 1 << args[2];
            if args[0] == id { lane } else { lanes & !lane & ((1 << width) - 1) }
        }
        VectorShuffle if width != 0 => {
            let split = v.type_of(args[0]).count;
            let is_picked = |pick: u32| match pick.checked_sub(split) {
                None => args[0] == id && has_lane(pick),
                Some(lane) => args[1] == id && has_lane(lane),
            };
            args[2..].iter().rev().fold(0, |passed, &pick| passed << 1 | Lanes::from(is_picked(pick)))
        }
        _ if from.is_pointer() || !computes(v, user) => 0,
        _ if width != 0 && width == lane_count(from) => lanes,
        _ => all_if(is_whole || to.is_scalar()),
    }
}

/// Whether the result is a function of the operands.
fn computes(v: &Validator, inst: &Inst) -> bool {
    matches!(inst.op.class(), Class::Arithmetic | Class::Bit | Class::Conversion | Class::RelationalAndLogical)
        || matches!(v.ext_inst(inst), Some((ExtSet::Glsl, _)))
}

/// A way for a value to reach an id whose instruction does not name it.
#[derive(Clone, Copy)]
enum Flow {
    /// To a load of what was just stored, or to the function that returns it.
    Copied(Id),
    /// From a branch's condition to a phi where its arms meet.
    Chooses(Id),
    /// To a variable or a parameter, as one of the values that it is given.
    Given(Id),
}

#[derive(Default)]
struct Flows {
    from: FxHashMap<Id, Vec<Flow>>,
    /// For a variable or a parameter, how many of the values that it is given are not known to depend on the view.
    gifts: FxHashMap<Id, u32>,
    /// The loads that a [`Flow::Copied`] leads to.
    forwarded: FxHashSet<Id>,
    /// The variables and parameters that are written through.
    written: FxHashSet<Id>,
    /// What the current block last stored in each variable.
    stored: FxHashMap<Id, Id>,
    /// By merge block, the condition of its selection.
    conditions: FxHashMap<Id, Id>,
}

fn is_local(v: &Validator, pointer: Id) -> bool {
    matches!(v.type_of(pointer).storage, StorageClass::Function | StorageClass::Private)
}

impl Flows {
    /// A function must come after those that it calls.
    fn add(&mut self, v: &Validator, inst: &Inst) {
        let args = v.args(inst);
        match (inst.op, args) {
            (Label, _) => self.forget_stores(),
            (SelectionMerge, &[merge, ..]) => {
                self.conditions.insert(merge, v.arg(&v.insts[inst.index as usize + 1], 0));
            }
            (Load, &[pointer, ..]) => {
                if let Some(&value) = self.stored.get(&pointer) {
                    self.forwarded.insert(inst.result);
                    self.link(value, Flow::Copied(inst.result));
                }
            }
            (Store, &[pointer, value, ..]) if is_local(v, pointer) && v.op_of(pointer) == Variable => {
                if !self.gifts.contains_key(&pointer) && v.def_args(pointer).len() > 1 {
                    self.give(v.def_args(pointer)[1], pointer);
                }
                self.give(value, pointer);
                self.stored.insert(pointer, value);
            }
            (ReturnValue, &[value]) => self.link(value, Flow::Copied(v.function_of(inst).map_or(0, |f| f.id))),
            (FunctionCall, &[callee, ref arguments @ ..]) => {
                let insts = v.function(callee).map_or(&[][..], |callee| &v.insts[callee.insts.clone()]);
                let parameters = insts.iter().filter(|inst| inst.op == FunctionParameter).map(|inst| inst.result);
                for (&argument, parameter) in arguments.iter().zip(parameters) {
                    self.give(argument, parameter);
                    if self.written.contains(&parameter) {
                        self.overwrite(v, argument);
                    }
                }
                self.forget_stores();
            }
            (AccessChain | InBoundsAccessChain | CopyObject, _) => {}
            _ if v.is_non_semantic_or_debug(inst) => {}
            _ => v.module.arg_ids(inst).filter(|&id| is_local(v, id)).for_each(|pointer| self.overwrite(v, pointer)),
        }
        if inst.op == Phi
            && args.iter().step_by(2).any(|&value| value != args[0])
            && let Some(&condition) = self.conditions.get(&v.blocks[v.block_of(inst) as usize].label)
        {
            self.link(condition, Flow::Chooses(inst.result));
        }
    }

    fn link(&mut self, from: Id, flow: Flow) {
        self.from.entry(from).or_default().push(flow);
    }

    fn give(&mut self, value: Id, holder: Id) {
        *self.gifts.entry(holder).or_default() += 1;
        self.link(value, Flow::Given(holder));
    }

    /// Notes a write of something unknown, after which the pointer's variable or parameter cannot be said to depend.
    fn overwrite(&mut self, v: &Validator, pointer: Id) {
        let root = v.root_of(pointer).map_or(pointer, |root| root.result);
        *self.gifts.entry(root).or_default() += 1;
        self.written.insert(root);
        if v.op_of(root) == Variable {
            self.stored.remove(&root);
        } else {
            self.forget_stores();
        }
    }

    /// Clearing would take as long as the table has ever been large.
    fn forget_stores(&mut self) {
        self.stored = FxHashMap::default();
    }
}
