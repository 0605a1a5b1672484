//! Turns a store to one lane of an output into a store of the whole vector, where the block has just written the other
//! lanes. Folding then builds the vector in one instruction, and drops the earlier stores.

use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory, Path, is_chain};
use crate::grammar::Op;
use crate::ir::view::{Store, VectorType};
use crate::ir::{Builder, Inst, Ir, Label, StorageClass, Type, Value};

const MAX_LANES: usize = 4;
/// How many variables are followed at once.
const WINDOW: usize = 8;

/// The vector of a variable that the block wrote last.
struct Written {
    /// The path of that store.
    path: Path,
    /// How many of its indexes lead to the vector.
    depth: usize,
    content: Content,
}

enum Content {
    Whole(Store),
    Lanes([Option<Value>; MAX_LANES]),
}

pub fn join_stores(ir: &mut Ir) {
    let stores = ir.scan_code(|op| op == Op::Store).filter_map(|inst| Store::at(ir, inst));
    let of_lanes = stores.filter(|store| {
        is_chain(ir.op_of(store.pointer))
            && ir.class_of(store.pointer) == Some(StorageClass::Output)
            && ir.op_of(ir.type_of(store.value)) != Op::TypeVector
    });
    let mut blocks: Vec<Label> = of_lanes.filter_map(|store| ir.block_of(store.inst)).collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks.into_iter().for_each(|block| join_in_block(ir, block));
}

#[inline(never)]
fn join_in_block(ir: &mut Ir, block: Label) {
    let (mut written, mut cursor) = (Vec::<Written>::with_capacity(WINDOW), ir.cursor(block));
    while let Some(inst) = cursor.next(ir) {
        if !matches!(effect(ir, inst), Effect::Store | Effect::Opaque) {
            continue;
        }
        let store = Store::at(ir, inst).map(|store| (store, Path::of(ir, store.pointer)));
        let Some((store, path)) = store.filter(|(_, path)| ir.op_of(path.root) == Op::Variable) else {
            written.clear();
            continue;
        };
        if ir.class_of(path.root) == Some(StorageClass::Output) {
            let earlier = written.iter().position(|other| other.path.root == path.root).map(|at| written.remove(at));
            let now = join(ir, store, path, earlier);
            written.extend(now.filter(|_| written.len() < WINDOW));
        }
    }
}

/// Gives what the variable is known to hold after the store.
fn join(ir: &mut Ir, store: Store, path: Path, earlier: Option<Written>) -> Option<Written> {
    (ir.word_count(store.inst) == 2 && memory::of_access(ir, store.inst) == Memory::Private).then_some(())?;
    if plain_vector(ir, ir.type_of(store.value)).is_some() {
        return Some(Written { path, depth: path.indexes().len(), content: Content::Whole(store) });
    }
    let (&index, outer) = path.indexes().split_last()?;
    let vector = plain_vector(ir, ir.chain_type(ir.pointee_of(path.root)?, outer.iter().copied())?)?;
    let lane = ir.const_u32(index).filter(|&lane| lane < vector.count)?;
    let earlier = earlier.filter(|earlier| earlier.path.indexes()[..earlier.depth] == *outer);
    let (here, ty) = (Builder::before(store.inst), vector.result);
    let mut lanes = match earlier.map(|earlier| earlier.content) {
        Some(Content::Whole(whole)) => {
            let value = here.carrying(path.root).value(ir, Op::CompositeInsert, ty, (store.value, whole.value, lane));
            return Some(Written {
                path,
                depth: outer.len(),
                content: store_whole(ir, store.inst, whole.pointer, value),
            });
        }
        Some(Content::Lanes(lanes)) => lanes,
        None => [None; MAX_LANES],
    };
    lanes[lane as usize] = Some(store.value);
    let content = match lanes[..vector.count as usize].iter().copied().collect::<Option<Vec<Value>>>() {
        Some(parts) => {
            let pointer_type = (!outer.is_empty()).then(|| ir.pointer_type(StorageClass::Output, ty));
            let pointer = pointer_type.map_or(path.root, |pointer_type| here.chain(ir, pointer_type, path.root, outer));
            let value = here.carrying(path.root).construct(ir, ty, &parts);
            store_whole(ir, store.inst, pointer, value)
        }
        None => Content::Lanes(lanes),
    };
    Some(Written { path, depth: outer.len(), content })
}

fn store_whole(ir: &mut Ir, inst: Inst, pointer: Value, value: Value) -> Content {
    ir.rewrite(inst, Op::Store, (pointer, value));
    Content::Whole(Store { inst, pointer, value })
}

/// A short vector that the module can compute with.
fn plain_vector(ir: &Ir, ty: Type) -> Option<VectorType> {
    VectorType::of(ir, ty).filter(|vector| vector.count as usize <= MAX_LANES && !ir.is_narrow(ty))
}
