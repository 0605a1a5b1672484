//! Turns a chosen resource into a number, the *tag*, and a list of the ways to make what each tag stands for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Budget;
use super::flow::{Flow, Shadows, filler};
use super::resources::Resources;
use super::steady::steady_deciders;
use crate::grammar::Op;
use crate::ir::{Func, Id, Inst, Ir, Marks, Signedness, Value};

/// One resource that a choice may be.
#[derive(Clone)]
pub struct Way {
    pub tag: u32,
    pub source: Value,
    /// They make the source, unless it is a declaration.
    pub steps: Vec<Inst>,
    /// Each computed operand of the steps, such as an index, and the shadow that brings it to the choice.
    pub operands: Vec<(Value, Value)>,
}

#[derive(Clone)]
pub struct Choice {
    /// `None` unless there are several ways.
    pub tag: Option<Value>,
    pub ways: Vec<Way>,
    /// Whether all invocations are known to agree on the tag.
    pub is_steady: bool,
    /// Whether any value on the way says `NonUniform`.
    pub is_non_uniform: bool,
}

/// What makes two sources one way.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// The opcodes and operands of steps that compute nothing.
    Steps(Vec<(Op, Vec<Result<usize, Id>>)>),
    Source(Value),
}

/// The choices of one function.
pub struct Choices {
    resources: Resources,
    flow: Flow,
    steady: FxHashSet<Inst>,
    known: FxHashMap<Value, Option<Choice>>,
    tags: FxHashMap<Identity, u32>,
    tag_shadows: Shadows,
    /// By source and operand.
    operand_shadows: FxHashMap<(Value, Value), Shadows>,
}

impl Choices {
    pub fn new(ir: &mut Ir, func: Func, resources: Resources) -> Choices {
        Choices {
            resources,
            flow: Flow::new(ir, func),
            steady: steady_deciders(ir, func, resources),
            known: FxHashMap::default(),
            tags: FxHashMap::default(),
            tag_shadows: Shadows::default(),
            operand_shadows: FxHashMap::default(),
        }
    }

    /// `None` if some source cannot be found, or cannot be made again.
    pub fn of(&mut self, ir: &mut Ir, chosen: Value, budget: &mut Budget) -> Option<Choice> {
        if !self.known.contains_key(&chosen) {
            let choice = self.find(ir, chosen, budget);
            self.known.insert(chosen, choice);
        }
        self.known[&chosen].clone()
    }

    fn find(&mut self, ir: &mut Ir, chosen: Value, budget: &mut Budget) -> Option<Choice> {
        let trace = self.flow.trace(ir, chosen, budget)?;
        let (mut ways, mut tag_of, mut listed) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
        for source in trace.sources() {
            let way = self.way_to(ir, source)?;
            budget.spend(way.steps.len())?;
            tag_of.insert(source, way.tag);
            ways.extend(listed.insert(way.tag).then_some(way));
        }
        for Way { source: own, operands, .. } in &mut ways {
            for (operand, shadow) in operands {
                let ty = ir.type_of(*operand);
                let shadows = self.operand_shadows.entry((*own, *operand)).or_default();
                let given = |ir: &mut Ir, source| if source == *own { *operand } else { filler(ir, ty) };
                *shadow = self.flow.shadow(ir, &trace, (ty, shadows), budget, given)?;
            }
        }
        let mut tag = None;
        if ways.len() > 1 {
            let carried = (ir.int_type(32, Signedness::Unsigned), &mut self.tag_shadows);
            tag = Some(self.flow.shadow(ir, &trace, carried, budget, |ir, source| ir.uint(tag_of[&source]))?);
        }
        let is_steady = trace.deciders(ir).iter().all(|decider| self.steady.contains(decider));
        let is_non_uniform =
            trace.values().any(|value| !tag_of.contains_key(&value) && ir.marks(value).intersects(Marks::NON_UNIFORM));
        Some(Choice { tag, ways, is_steady, is_non_uniform })
    }

    /// Its operands are still their own shadows.
    fn way_to(&mut self, ir: &Ir, source: Value) -> Option<Way> {
        let is_fixed =
            |id: Value| ir.is_global(id) || ir.op_of(id).is_variable() || ir.op_of(id) == Op::FunctionParameter;
        let steps = match ir.def(source) {
            _ if is_fixed(source) => Vec::new(),
            def if self.resources.is_step(ir, def) => self.resources.steps_to(ir, def)?,
            _ => return None,
        };
        let place = |id: Id| steps.iter().position(|&step| step == ir.def(id)).ok_or(id);
        let mut operands = Vec::new();
        for operand in steps.iter().flat_map(|&step| ir.values(step)) {
            let is_undefined = ir.op_of(operand) == Op::Undef && self.resources.is(ir, ir.type_of(operand));
            let is_computed = !is_fixed(operand) && place(operand.into()).is_err();
            if (is_computed || is_undefined) && !operands.contains(&(operand, operand)) {
                let ty = ir.type_of(operand);
                (ir.scalar(ty).is_some() || self.resources.is(ir, ty)).then_some(())?;
                operands.push((operand, operand));
            }
        }
        let identity = if operands.is_empty() && !steps.is_empty() {
            Identity::Steps(steps.iter().map(|&step| (ir[step].op, ir.ids(step).map(place).collect())).collect())
        } else {
            Identity::Source(source)
        };
        let next = self.tags.len() as u32;
        Some(Way { tag: *self.tags.entry(identity).or_insert(next), source, steps, operands })
    }
}
