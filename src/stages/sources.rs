//! What a stage writes to each lane of its outputs.

use super::accesses::Vertex;
use super::varyings::Varying;
use crate::grammar::Op;
use crate::ir::view::{Construct, CopyObject, Extract, Insert, Shuffle, Store};
use crate::ir::{Inst, Ir, Marks, Value};
use crate::support::tables::SideTable;

/// How many instructions a lane is followed back through.
const MAX_STEPS: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    Undefined,
    Constant(u64),
    /// `is_relaxed` says that it may have lost precision on the way.
    Part {
        whole: Value,
        path: Vec<u32>,
        is_relaxed: bool,
    },
}

/// The stores to one lane, in order, each with its [run](Runs) and its vertex. Two lanes with equal histories are equal
/// wherever the next stage can see them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct History(Vec<(u32, Option<Vertex>, Source)>);

impl History {
    /// The bits of the one constant that it may be taken for. A lane is undefined until it is written.
    pub fn constant(&self) -> Option<u64> {
        let mut defined = self.0.iter().map(|store| &store.2).filter(|&source| *source != Source::Undefined);
        match defined.next() {
            None => Some(0),
            Some(first @ &Source::Constant(bits)) if defined.all(|other| other == first) => Some(bits),
            Some(_) => None,
        }
    }
}

/// Numbers the runs of code that always run whole, and during which nothing else looks at the outputs or writes them.
pub struct Runs(SideTable<Inst, u32>);

impl Runs {
    pub fn new(ir: &Ir) -> Runs {
        let (mut runs, mut run, mut block) = (SideTable::default(), 0, None);
        for inst in ir.all_code() {
            let interrupts =
                matches!(ir[inst].op, Op::FunctionCall | Op::EmitVertex | Op::EmitStreamVertex | Op::ControlBarrier);
            run += u32::from(interrupts || block != ir.block_of(inst));
            block = ir.block_of(inst);
            runs.set(inst, run);
        }
        Runs(runs)
    }

    /// By leaf, and then by lane.
    pub fn histories(&self, ir: &Ir, output: &Varying) -> Vec<Vec<History>> {
        let mut all: Vec<_> = output.leaves.iter().map(|leaf| vec![History::default(); leaf.lanes as usize]).collect();
        for access in &output.accesses.stores {
            let Some(Store { inst, value, .. }) = Store::at(ir, access.inst) else { continue };
            for piece in &access.pieces {
                let is_vector = piece.lane.is_none() && output.leaves[piece.leaf].lanes > 1;
                for (history, lane) in all[piece.leaf].iter_mut().zip(0..) {
                    if piece.lane.is_none_or(|only| only == lane) {
                        let path = piece.path.iter().copied().chain(is_vector.then_some(lane)).collect();
                        history.0.push((self.0.get(inst), piece.vertex, trace(ir, value, path)));
                    }
                }
            }
        }
        all
    }
}

/// Where the scalar at `path` in `whole` comes from.
fn trace(ir: &Ir, mut whole: Value, mut path: Vec<u32>) -> Source {
    let mut is_relaxed = false;
    for _ in 0..MAX_STEPS {
        match ir.op_of(whole) {
            Op::Undef => return Source::Undefined,
            Op::ConstantNull => return Source::Constant(0),
            _ if let Some(bits) = ir.const_bits(whole) => return Source::Constant(bits),
            _ => is_relaxed |= ir.marks(whole).intersects(Marks::RELAXED_PRECISION),
        }
        let Some(earlier) = step_back(ir, ir.def(whole), &path) else { break };
        (whole, path) = earlier;
    }
    Source::Part { whole, path, is_relaxed }
}

fn step_back(ir: &Ir, inst: Inst, path: &[u32]) -> Option<(Value, Vec<u32>)> {
    // The operand that holds a lane, where the lanes of all are laid end to end.
    let holder = |operands: &mut dyn Iterator<Item = Value>, mut lane: u32| {
        for operand in operands {
            match ir.lanes(ir.type_of(operand)).1 {
                count if lane < count => return Some((operand, Vec::from_iter((count > 1).then_some(lane)))),
                count => lane -= count,
            }
        }
        None
    };
    if let Some(copy) = CopyObject::at(ir, inst) {
        Some((copy.source, path.to_vec()))
    } else if let Some(extract) = Extract::at(ir, inst) {
        Some((extract.composite, extract.path(ir).chain(path.iter().copied()).collect()))
    } else if let Some(insert) = Insert::at(ir, inst) {
        let inner = path.strip_prefix(&insert.path(ir).collect::<Vec<u32>>()[..]);
        Some(inner.map_or_else(|| (insert.composite, path.to_vec()), |inner| (insert.part, inner.to_vec())))
    } else if let Some(shuffle) = Shuffle::at(ir, inst) {
        holder(&mut [shuffle.first, shuffle.second].into_iter(), shuffle.lanes(ir).nth(*path.first()? as usize)?)
    } else if Construct::at(ir, inst).is_some() || ir[inst].op == Op::ConstantComposite {
        let ((&first, rest), ty) = (path.split_first()?, ir[inst].value_type());
        match ir.op_of(ty) {
            Op::TypeVector => holder(&mut ir.values(inst), first),
            _ => ir.part_count(ty).and(ir.operand(inst, first as usize)).map(|part| (part, rest.to_vec())),
        }
    } else {
        None
    }
}
