//! Follows a value back through phis, selects, aggregates and locals to its *sources*, and sends other values the same way.
//!
//! A *shadow* repeats each instruction on the way with another value in the place of each source. So where the original
//! ends up holding source `s`, the shadow holds the value that was given for `s`, whatever branches and loops lie between.
//! A shadow follows one member of each struct, and all elements of each array.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Budget;
use super::resources::{DESCRIPTORS, class_at_root, local_of};
use crate::analysis::effects::is_interpolation;
use crate::analysis::memory::{Path, Role, Use, UseVisitor, walk_uses};
use crate::grammar::Op;
use crate::ir::view::{ArrayType, Construct, Extract, Insert, Load, Select, Store, Unary, Variable};
use crate::ir::{Builder, Func, Id, Inst, Ir, Label, StorageClass, Type, Value};

/// The most parts of an aggregate that are loaded one by one.
const MAX_PARTS: u32 = 4096;

/// A value, or the contents of a local, with the member that is followed in each struct of its type.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    value: Value,
    members: Vec<u32>,
    is_contents: bool,
}

impl Node {
    fn new(value: Value, members: &[u32]) -> Node {
        Node { value, members: members.to_vec(), is_contents: false }
    }
}

/// How a node gets its value. Indexes are those into arrays.
enum Origin {
    Source,
    Undefined,
    Copy(Node),
    Phi(Vec<(Node, Label)>),
    Select(Value, Node, Node),
    Construct(Vec<Node>),
    Extract(Node, Vec<u32>),
    Insert { part: Node, whole: Node, indexes: Vec<u32> },
    Load(Node, Vec<Value>),
    Stores(Vec<(Inst, Vec<Value>, Node)>),
}

impl Origin {
    fn inputs(&self) -> Vec<&Node> {
        match self {
            Origin::Source | Origin::Undefined => Vec::new(),
            Origin::Copy(input) | Origin::Extract(input, _) | Origin::Load(input, _) => vec![input],
            Origin::Phi(incoming) => incoming.iter().map(|(input, _)| input).collect(),
            Origin::Select(_, a, b) | Origin::Insert { part: a, whole: b, .. } => vec![a, b],
            Origin::Construct(parts) => parts.iter().collect(),
            Origin::Stores(stores) => stores.iter().map(|(.., input)| input).collect(),
        }
    }
}

/// All that a value comes from. The value itself is first.
pub struct Trace(Vec<(Node, Origin)>);

impl Trace {
    pub fn sources(&self) -> impl Iterator<Item = Value> {
        self.0.iter().filter(|(_, origin)| matches!(origin, Origin::Source)).map(|(node, _)| node.value)
    }

    /// Every value on the way.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.0.iter().map(|(node, _)| node.value)
    }

    /// The instructions that decide which source arrives: phis, selects, and loads and stores of locals.
    pub fn deciders(&self, ir: &Ir) -> Vec<Inst> {
        let deciders = self.0.iter().flat_map(|(node, origin)| match origin {
            Origin::Phi(_) | Origin::Select(..) | Origin::Load(..) => vec![ir.def(node.value)],
            Origin::Stores(stores) => stores.iter().map(|&(store, ..)| store).collect(),
            _ => Vec::new(),
        });
        deciders.collect()
    }
}

/// The shadows that carry one kind of value, so that traces which meet share them.
#[derive(Default)]
pub struct Shadows(FxHashMap<Node, Value>);

/// What one function stores in its locals.
#[derive(Default)]
pub struct Flow {
    stores: FxHashMap<Value, Vec<Inst>>,
    /// The locals that may change in some other way.
    escaped: FxHashSet<Value>,
}

impl UseVisitor for Flow {
    fn owner(&self, ir: &Ir, id: Id) -> Option<usize> {
        local_of(ir, ir.as_value(id)?).map(|_| 0)
    }

    fn visit(&mut self, ir: &Ir, Use { inst, pointer, role, .. }: Use) {
        let Some(local) = local_of(ir, pointer) else { return };
        match role {
            Role::Stores(_) => self.stores.entry(local.result).or_default().push(inst),
            Role::Derives(_) | Role::Loads | Role::FindsTexel | Role::Declares | Role::Describes => {}
            Role::PassesToGlsl if ir.glsl(inst).is_some_and(is_interpolation) => {}
            _ => _ = self.escaped.insert(local.result),
        }
    }
}

impl Flow {
    pub fn new(ir: &mut Ir, func: Func) -> Flow {
        let (mut flow, cfg) = (Flow::default(), ir.cfg(func));
        walk_uses(ir, &cfg, &mut flow);
        flow
    }

    /// `value` is no aggregate. `None` if something on the way cannot be followed.
    pub fn trace(&self, ir: &mut Ir, value: Value, budget: &mut Budget) -> Option<Trace> {
        let first = Node::new(value, &[]);
        let (mut seen, mut work) = (FxHashSet::from_iter([first.clone()]), vec![first]);
        let mut nodes = Vec::new();
        while let Some(node) = work.pop() {
            let origin = if node.is_contents { self.stores_to(ir, &node) } else { origin(ir, &node, budget) }?;
            let inputs = origin.inputs();
            budget.spend(1 + inputs.len() + node.members.len())?;
            // So that sources come in the order of the code.
            work.extend(inputs.into_iter().rev().filter(|&input| seen.insert(input.clone())).cloned());
            nodes.push((node, origin));
        }
        Some(Trace(nodes))
    }

    fn stores_to(&self, ir: &Ir, node: &Node) -> Option<Origin> {
        let initializer = Variable::of(ir, node.value)?.initializer;
        if self.escaped.contains(&node.value) || initializer.is_some_and(|value| ir.op_of(value) != Op::Undef) {
            return None;
        }
        let mut stores = Vec::new();
        for &inst in self.stores.get(&node.value).into_iter().flatten() {
            let Store { pointer, value, .. } = Store::at(ir, inst)?;
            let (_, route) = route_of(ir, pointer)?;
            if let Some(rest) = node.members.strip_prefix(&route.members[..]) {
                (!route.enters_vector).then_some(())?;
                stores.push((inst, route.indexes, Node::new(value, rest)));
            }
        }
        Some(Origin::Stores(stores))
    }

    /// The shadow of the traced value, which is a `leaf`. `given` has what stands for each source, and must be
    /// available where that source is.
    pub fn shadow(
        &mut self,
        ir: &mut Ir,
        trace: &Trace,
        (leaf, shadows): (Type, &mut Shadows),
        budget: &mut Budget,
        mut given: impl FnMut(&mut Ir, Value) -> Value,
    ) -> Option<Value> {
        let mut missing = Vec::new();
        for (node, origin) in trace.0.iter().filter(|(node, _)| !shadows.0.contains_key(node)) {
            budget.spend(1 + origin.inputs().len())?;
            let ty = if node.is_contents { ir.pointee_of(node.value)? } else { ir.type_of(node.value) };
            missing.push((node, origin, shadow_type(ir, ty, &node.members, leaf)?));
        }
        let mut types = FxHashMap::default();
        for &(node, origin, ty) in &missing {
            let shadow = match origin {
                Origin::Source => given(ir, node.value),
                Origin::Undefined => filler(ir, ty),
                _ => ir.fresh_id(),
            };
            shadows.0.insert(node.clone(), shadow);
            types.insert(shadow, ty);
        }
        let of = |node: &Node| shadows.0[node];
        for (node, origin, ty) in missing {
            let before = Builder::before(ir.def(node.value));
            let new = before.defining(of(node));
            match origin {
                Origin::Source | Origin::Undefined => continue,
                Origin::Copy(input) => new.value(ir, Op::CopyObject, ty, of(input)),
                Origin::Phi(incoming) => {
                    // Blocks may have been split since the trace.
                    let labels = ir.incoming(ir.def(node.value)).map(|(_, from)| from);
                    let incoming: Vec<_> = incoming.iter().map(|(input, _)| of(input)).zip(labels).collect();
                    new.phi(ir, ty, &incoming)
                }
                Origin::Select(condition, a, b) => new.value(ir, Op::Select, ty, (*condition, of(a), of(b))),
                Origin::Construct(parts) => new.construct(ir, ty, &parts.iter().map(of).collect::<Vec<Value>>()),
                Origin::Extract(whole, indexes) => new.extract(ir, ty, of(whole), indexes),
                Origin::Insert { part, whole, indexes } => {
                    new.value(ir, Op::CompositeInsert, ty, (of(part), of(whole), indexes))
                }
                Origin::Load(local, indexes) => {
                    let pointer = point_into(ir, before, of(local), indexes, ty);
                    new.load(ir, ty, pointer)
                }
                Origin::Stores(stores) => {
                    for (store, indexes, stored) in stores {
                        let stored_type =
                            types.get(&of(stored)).copied().unwrap_or_else(|| ir.type_of(ir.resolve(of(stored))));
                        let pointer = point_into(ir, Builder::before(*store), of(node), indexes, stored_type);
                        let copy = Builder::before(*store).store(ir, pointer, of(stored));
                        self.stores.entry(of(node)).or_default().push(copy);
                    }
                    new.variable(ir, StorageClass::Function, ty)
                }
            };
        }
        Some(of(&trace.0.first()?.0))
    }
}

/// What a shadow holds where nothing was given. No branch may be taken on an undefined value.
pub fn filler(ir: &mut Ir, ty: Type) -> Value {
    if ir.scalar(ir.lanes(ir.without_arrays(ty)).0).is_some() { ir.null(ty) } else { ir.undef(ty) }
}

fn point_into(ir: &mut Ir, builder: Builder, local: Value, indexes: &[Value], pointee: Type) -> Value {
    if indexes.is_empty() {
        return local;
    }
    let ty = ir.pointer_type(StorageClass::Function, pointee);
    builder.chain(ir, ty, local, indexes)
}

fn is_aggregate(ir: &Ir, ty: Type) -> bool {
    matches!(ir.op_of(ty), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)
}

fn origin(ir: &mut Ir, node: &Node, budget: &mut Budget) -> Option<Origin> {
    let (def, members) = (ir.def(node.value), &node.members[..]);
    let ty = ir[def].ty()?;
    let is_whole = is_aggregate(ir, ty);
    (is_whole || members.is_empty()).then_some(())?;
    let alike = |value: Value| Node::new(value, members);
    if is_whole && ir[def].op == Op::Load {
        load_by_parts(ir, node.value, budget);
    }
    Some(match ir[def].op {
        Op::Undef => Origin::Undefined,
        _ if ir.block_of(def).is_none() => (!is_whole).then_some(Origin::Source)?,
        Op::CopyObject | Op::CopyLogical => Origin::Copy(alike(Unary::at(ir, def)?.operand)),
        Op::Phi => Origin::Phi(ir.incoming(def).map(|(value, from)| (alike(value), from)).collect()),
        Op::Select => {
            let Select { condition, on_true, on_false, .. } = Select::at(ir, def)?;
            Origin::Select(one_condition(ir, condition)?, alike(on_true), alike(on_false))
        }
        Op::CompositeConstruct if ir.op_of(ty) == Op::TypeStruct => {
            let (&member, rest) = members.split_first()?;
            Origin::Copy(Node::new(Construct::at(ir, def)?.parts(ir).nth(member as usize)?, rest))
        }
        Op::CompositeConstruct if is_whole => Origin::Construct(Construct::at(ir, def)?.parts(ir).map(alike).collect()),
        Op::CompositeExtract => {
            let extract = Extract::at(ir, def)?;
            let route = route(ir, ir.type_of(extract.composite), extract.path(ir), Some)?;
            let whole = Node::new(extract.composite, &[&route.members, members].concat());
            match route {
                Route { enters_vector: true, .. } => Origin::Source,
                Route { indexes, .. } if indexes.is_empty() => Origin::Copy(whole),
                Route { indexes, .. } => Origin::Extract(whole, indexes),
            }
        }
        Op::CompositeInsert if is_whole => {
            let insert = Insert::at(ir, def)?;
            let (route, whole) = (route(ir, ty, insert.path(ir), Some)?, alike(insert.composite));
            match members.strip_prefix(&route.members[..]).map(|rest| Node::new(insert.part, rest)) {
                None => Origin::Copy(whole),
                Some(_) if route.enters_vector => return None,
                Some(part) if route.indexes.is_empty() => Origin::Copy(part),
                Some(part) => Origin::Insert { part, whole, indexes: route.indexes },
            }
        }
        Op::Load if local_of(ir, Load::at(ir, def)?.pointer).is_some() => {
            let (local, route) = route_of(ir, Load::at(ir, def)?.pointer).filter(|found| !found.1.enters_vector)?;
            let members = [&route.members, members].concat();
            Origin::Load(Node { value: local, members, is_contents: true }, route.indexes)
        }
        _ => (!is_whole).then_some(Origin::Source)?,
    })
}

/// The Boolean that a select's condition is in every lane.
fn one_condition(ir: &Ir, condition: Value) -> Option<Value> {
    let first = Construct::of(ir, condition).map_or(Some(condition), |splat| {
        splat.parts(ir).next().filter(|&first| splat.parts(ir).all(|part| part == first))
    });
    first.filter(|&first| ir.op_of(ir.type_of(first)) == Op::TypeBool)
}

/// If `whole` is loaded from descriptors or inputs, puts it together from a load of each part instead.
pub fn load_by_parts(ir: &mut Ir, whole: Value, budget: &mut Budget) -> Option<()> {
    let (Load { inst, pointer, .. }, ty) = (Load::of(ir, whole)?, ir.type_of(whole));
    let class =
        class_at_root(ir, pointer).filter(|&class| Some(class) == DESCRIPTORS || class == StorageClass::Input)?;
    let count = ir.part_count(ty).filter(|&count| count <= MAX_PARTS)?;
    budget.spend(2 * count as usize)?;
    let mut parts = Vec::new();
    for index in 0..count {
        let part_type = ir.part_type(ty, index)?;
        let (pointer_type, index) = (ir.pointer_type(class, part_type), ir.uint(index));
        let part = Builder::before(inst).carrying(pointer).chain(ir, pointer_type, pointer, &[index]);
        parts.push(Builder::before(inst).carrying(whole).load(ir, part_type, part));
    }
    ir.rewrite(inst, Op::CompositeConstruct, &parts);
    Some(())
}

/// A path into an aggregate, sorted into the members of structs and the indexes of arrays.
struct Route<I> {
    members: Vec<u32>,
    indexes: Vec<I>,
    enters_vector: bool,
}

fn route<I: Copy>(
    ir: &Ir,
    mut ty: Type,
    path: impl Iterator<Item = I>,
    number: impl Fn(I) -> Option<u32>,
) -> Option<Route<I>> {
    let mut route = Route { members: Vec::new(), indexes: Vec::new(), enters_vector: false };
    for index in path {
        match ir.op_of(ty) {
            Op::TypeStruct => route.members.push(number(index)?),
            Op::TypeArray | Op::TypeMatrix => route.indexes.push(index),
            _ => route.enters_vector = true,
        }
        ty = ir.part_type(ty, number(index).filter(|_| ir.op_of(ty) == Op::TypeStruct).unwrap_or(0))?;
    }
    Some(route)
}

/// The variable that a pointer leads into, and the way there.
fn route_of(ir: &Ir, pointer: Value) -> Option<(Value, Route<Value>)> {
    let path = Path::of(ir, pointer);
    let ty = ir.pointee_of(Variable::of(ir, path.root)?.result)?;
    Some((path.root, route(ir, ty, path.indexes().iter().copied(), |index| ir.const_u32(index))?))
}

/// `leaf`, in the arrays that lie along `members` in `ty`.
fn shadow_type(ir: &mut Ir, mut ty: Type, members: &[u32], leaf: Type) -> Option<Type> {
    let (mut lengths, mut members) = (Vec::new(), members.iter());
    while is_aggregate(ir, ty) {
        let mut part = 0;
        match ir.op_of(ty) {
            Op::TypeStruct => part = *members.next()?,
            Op::TypeArray => lengths.push(ArrayType::of(ir, ty)?.length?),
            _ => lengths.push(ir.part_count(ty).map(|count| ir.uint(count))?),
        }
        ty = ir.part_type(ty, part)?;
    }
    Some(lengths.into_iter().rfold(leaf, |element, length| ir.intern_type(Op::TypeArray, (element, length))))
}
