//! What a variable pointer may point to. Follows every logical pointer through copies, choices, calls and memory.

use super::chains::{Chain, select};
use super::is_logical_pointer;
use super::logical_pointers::{Source, source};
use crate::support::graph::Graph;
use crate::validate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    None,
    Variable(Id),
    Several,
}

/// What may be true of a pointer. Each field only grows, so each pointer is revisited a few times at most.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Facts {
    is_variable: bool,
    is_block_array: bool,
    origin: Origin,
    /// The place of an access chain that stepped into a matrix on the way.
    into_matrix: Option<u32>,
}

impl Facts {
    fn join(self, other: Facts) -> Facts {
        let origin = match (self.origin, other.origin) {
            (Origin::None, origin) | (origin, Origin::None) => origin,
            (left, right) if left == right => left,
            _ => Origin::Several,
        };
        Facts {
            is_variable: self.is_variable || other.is_variable,
            is_block_array: self.is_block_array || other.is_block_array,
            origin,
            into_matrix: self.into_matrix.or(other.into_matrix),
        }
    }
}

pub fn check(v: &Validator) -> Result<()> {
    let is_made_here = |inst: &Inst| source(inst.op) == Source::Variable && is_logical_pointer(v.ty(inst.ty));
    if !v.insts.iter().any(is_made_here) {
        return Ok(());
    }
    let facts = propagate(v, &flow_graph(v));
    let of = |id| v.def(id).map_or(Facts::default(), |def| facts[def.index as usize]);
    v.insts.iter().try_for_each(|inst| v.report(check_use(v, inst, of).and_then(|()| check_result(v, inst, of))))
}

/// Node `i` is the result of instruction `i`, or what the function there returns. Node `len + i` is what the variable
/// there holds.
fn flow_graph(v: &Validator) -> Graph {
    let len = v.insts.len() as u32;
    let node = |id| v.def(id).map(|def| def.index);
    let mut roots: Vec<u32> = (0..len).collect();
    let mut edges = Vec::new();
    for inst in v.insts {
        let (args, at) = (v.args(inst), inst.index);
        let [first, second] = v.operands(inst);
        if let Some(base) = v.base_pointer(inst).and_then(node) {
            roots[at as usize] = roots[base as usize];
        }
        let contents = |pointer| node(pointer).map(|pointer| len + roots[pointer as usize]);
        let pointer = |id| node(id).filter(|_| is_logical_pointer(v.type_of(id)));
        let mut flow = |from: Option<u32>, to: Option<u32>| edges.extend(from.zip(to));
        match inst.op {
            Op::Select | Op::Phi => args.iter().for_each(|&id| flow(pointer(id), Some(at))),
            Op::Load => flow(contents(first), pointer(inst.result)),
            Op::Store => flow(pointer(second), contents(first)),
            Op::Variable => flow(pointer(second), Some(len + at)),
            Op::ReturnValue => flow(pointer(first), v.function_of(inst).map(|function| function.insts.start as u32)),
            Op::FunctionCall => {
                let Some(callee) = v.function(first) else { continue };
                flow(Some(callee.insts.start as u32), pointer(inst.result));
                let header = v.insts[callee.insts.clone()].iter().take_while(|inst| inst.op != Op::Label);
                let parameters = header.filter(|inst| inst.op == Op::FunctionParameter);
                args[1..].iter().zip(parameters).for_each(|(&id, to)| flow(pointer(id), Some(to.index)));
            }
            _ => flow(v.base_pointer(inst).and_then(pointer), Some(at)),
        }
    }
    let mut graph = Graph::default();
    graph.rebuild(2 * len as usize, edges.iter().copied());
    graph
}

fn propagate(v: &Validator, graph: &Graph) -> Vec<Facts> {
    let mut facts = vec![Facts::default(); graph.len()];
    let mut work = Vec::new();
    for inst in v.insts.iter().rev().filter(|inst| is_logical_pointer(v.ty(inst.ty))) {
        let var = v.as_variable(inst);
        facts[inst.index as usize] = Facts {
            is_variable: source(inst.op) == Source::Variable,
            is_block_array: v.is_block_array(var.map_or(v.ty(v.ty(inst.ty).element), |var| var.data)),
            origin: var.map_or(Origin::None, |var| Origin::Variable(var.id)),
            into_matrix: Chain::of(v, inst).filter(|chain| steps_into_matrix(v, chain)).map(|_| inst.index),
        };
        work.push(inst.index);
    }
    while let Some(from) = work.pop() {
        for &to in graph.edges(from) {
            let mut arriving = facts[from as usize];
            let chain = v.insts.get(to as usize).and_then(|inst| Chain::of(v, inst));
            arriving.is_block_array &= chain.is_none_or(|chain| chain.indexes.is_empty());
            let joined = facts[to as usize].join(arriving);
            if std::mem::replace(&mut facts[to as usize], joined) != joined {
                work.push(to);
            }
        }
    }
    facts
}

fn steps_into_matrix(v: &Validator, chain: &Chain) -> bool {
    let mut reached = Some(chain.start);
    chain.indexes.iter().any(|&index| {
        let from = reached;
        reached = from.and_then(|from| select(v, from, index));
        from.is_some_and(Type::is_matrix)
    })
}

fn check_use(v: &Validator, inst: &Inst, of: impl Fn(Id) -> Facts) -> Result<()> {
    let [first, second] = v.operands(inst);
    let (pointer, data) = match inst.op {
        Op::ArrayLength | Op::UntypedArrayLengthKHR => {
            let pointer = if inst.op == Op::ArrayLength { first } else { second };
            require!(
                v,
                inst,
                !of(pointer).is_variable,
                InvalidData,
                "{} cannot take the variable pointer %{pointer}",
                inst.op
            );
            return Ok(());
        }
        Op::Load => (first, v.ty(inst.ty)),
        Op::Store => (first, v.type_of(second)),
        _ => return Ok(()),
    };
    require!(
        v,
        inst,
        !(of(pointer).is_variable && data.holds(Holds::MATRIX)),
        InvalidData,
        "%{} holds a matrix, so it cannot be accessed through the variable pointer %{pointer}",
        data.id
    );
    Ok(())
}

fn check_result(v: &Validator, inst: &Inst, of: impl Fn(Id) -> Facts) -> Result<()> {
    let (id, facts) = (inst.result, of(inst.result));
    if !facts.is_variable || inst.op == Op::Function {
        return Ok(());
    }
    require!(v, inst, !facts.is_block_array, InvalidData, "the variable pointer %{id} may point to an array of blocks");
    let pointee = v.ty(v.ty(inst.ty).element);
    require!(
        v,
        inst,
        !pointee.holds(Holds::MATRIX),
        InvalidData,
        "the variable pointer %{id} points to %{}, which holds a matrix",
        pointee.id
    );
    if let Some(chain) = facts.into_matrix {
        fail!(
            v,
            &v.insts[chain as usize],
            InvalidData,
            "this pointer leads into a matrix, so it cannot become the variable pointer %{id}"
        );
    }
    if matches!(inst.op, Op::Select | Op::Phi) && !v.has(Capability::VariablePointers) {
        let mut origins = v.args(inst).iter().filter_map(|&operand| match of(operand).origin {
            Origin::Variable(variable) => Some(variable),
            _ => None,
        });
        if let Some((first, other)) = origins.next().and_then(|first| Some((first, origins.find(|&o| o != first)?))) {
            fail!(
                v,
                inst,
                InvalidData,
                "choosing between pointers into %{first} and %{other} needs the VariablePointers capability"
            );
        }
    }
    Ok(())
}
