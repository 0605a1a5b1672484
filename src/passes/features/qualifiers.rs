//! Which of the decorations `Coherent` and `Volatile` hold for the memory behind each pointer and image.

use rustc_hash::FxHashMap;

use crate::analysis::memory::root;
use crate::edit::masks::Qualifier;
use crate::grammar::Op;
use crate::ir::view::{Call, Chain, PtrChain, ReturnValue, Store, UntypedChain, UntypedPtrChain};
use crate::ir::{Id, Inst, Ir, Marks, Scope, Section, StorageClass as Class, Type, Value};
use crate::support::tables::SideTable;

/// Where several pointers or images may flow into one value, it has the qualifiers of them all.
#[derive(Default)]
pub struct Qualifiers {
    /// For a type, those of every member inside it.
    of_id: SideTable<Id, Marks>,
    of_member: FxHashMap<(Id, u32), Marks>,
}

/// A pointer or an image that may come from another. A function stands for its result.
struct Flow {
    from: Id,
    to: Id,
}

impl Qualifiers {
    pub fn new(ir: &Ir) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        for id in ir.section(Section::Globals).filter_map(|inst| ir[inst].result()) {
            let is_aggregate = matches!(ir.op_of(id), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
            let parts = ir.ids(ir.def(id)).filter(|_| is_aggregate);
            let marks = parts.fold(ir.marks(id), |marks, part| marks | qualifiers.of_id.get(part));
            qualifiers.of_id.set(id, marks);
            for decorated in ir.decorations(id) {
                if let Some(member) = decorated.member {
                    *qualifiers.of_member.entry((id, member)).or_default() |= Marks::of(decorated.decoration);
                }
            }
        }
        let mut flows = Vec::new();
        for inst in ir.functions().flat_map(|func| ir.function_insts(func)) {
            if let Some(id) = ir[inst].result() {
                qualifiers.of_id.set(id, ir.marks(id) | qualifiers.along_chain(ir, inst));
            }
            note_flows(ir, inst, &mut flows);
        }
        qualifiers.spread(flows);
        qualifiers
    }

    /// Those of the members that an access chain goes through.
    fn along_chain(&self, ir: &Ir, inst: Inst) -> Marks {
        if let Some(chain) = Chain::at(ir, inst) {
            self.along_path(ir, ir.pointee_of(chain.base), chain.indexes(ir))
        } else if let Some(chain) = PtrChain::at(ir, inst) {
            self.along_path(ir, ir.pointee_of(chain.base), chain.indexes(ir))
        } else if let Some(chain) = UntypedChain::at(ir, inst) {
            self.along_path(ir, Some(chain.base_type), chain.indexes(ir))
        } else if let Some(chain) = UntypedPtrChain::at(ir, inst) {
            self.along_path(ir, Some(chain.base_type), chain.indexes(ir))
        } else {
            Marks::empty()
        }
    }

    fn along_path(&self, ir: &Ir, mut ty: Option<Type>, indexes: impl Iterator<Item = Value>) -> Marks {
        let members = indexes.filter_map(|index| {
            let outer = ty?;
            ty = ir.indexed_type(outer, index);
            self.of_member.get(&(outer.into(), ir.const_u32(index)?)).copied()
        });
        members.collect()
    }

    fn spread(&mut self, mut flows: Vec<Flow>) {
        flows.sort_unstable_by_key(|flow| flow.from);
        for mark in [Marks::COHERENT, Marks::VOLATILE] {
            let mut todo: Vec<&Flow> = flows.iter().filter(|flow| self.of_id.get(flow.from).intersects(mark)).collect();
            while let Some(&Flow { to, .. }) = todo.pop() {
                if !self.of_id.get(to).intersects(mark) {
                    self.of_id.set(to, self.of_id.get(to) | mark);
                    let first = flows.partition_point(|flow| flow.from < to);
                    todo.extend(flows[first..].iter().take_while(|flow| flow.from == to));
                }
            }
        }
    }

    /// For an access to all that a pointer or an image covers.
    pub fn of_access(&self, ir: &Ir, accessed: Value) -> Qualifier {
        let inside = ir.pointee_of(accessed).map_or(Marks::empty(), |pointee| self.of_id.get(pointee));
        let marks = self.of_id.get(accessed) | inside;
        let scope = match ir.class_of(accessed) {
            Some(Class::Workgroup) => Some(Scope::Workgroup),
            _ if is_always_private(ir, accessed) => None,
            _ => marks.intersects(Marks::COHERENT).then_some(Scope::QueueFamily),
        };
        Qualifier { is_volatile: marks.intersects(Marks::VOLATILE), scope }
    }
}

/// Whether the value points into memory that no access may call `NonPrivatePointer`.
pub fn is_always_private(ir: &Ir, pointer: Value) -> bool {
    const SHAREABLE: [Class; 7] = [
        Class::Uniform,
        Class::Workgroup,
        Class::CrossWorkgroup,
        Class::Generic,
        Class::Image,
        Class::StorageBuffer,
        Class::PhysicalStorageBuffer,
    ];
    ir.class_of(pointer).is_some_and(|class| !SHAREABLE.contains(&class))
}

fn note_flows(ir: &Ir, inst: Inst, flows: &mut Vec<Flow>) {
    let names_memory = |id: Id| {
        let ty = ir.as_value(id).map(|value| ir.without_arrays(ir.type_of(value)));
        ty.is_some_and(|ty| ir.is_handle(ty) || ir.storage_class(ty).is_some())
    };
    if let Some(call) = Call::at(ir, inst) {
        let params = ir.function(call.function).into_iter().flat_map(|callee| ir.params(callee));
        let passed = call.arguments(ir).zip(params).map(|(from, param)| Flow { from: from.into(), to: ir[param].id() });
        let returned = Flow { from: call.function, to: call.result.into() };
        flows.extend(passed.chain([returned]).filter(|flow| names_memory(flow.to)));
    } else if let Some(ReturnValue { value, .. }) = ReturnValue::at(ir, inst) {
        let func = ir.function_of(inst).filter(|_| names_memory(value.into()));
        flows.extend(func.map(|func| Flow { from: value.into(), to: ir.function_id(func) }));
    } else if let Some(Store { pointer, value, .. }) = Store::at(ir, inst) {
        if names_memory(value.into()) && matches!(ir.class_of(pointer), Some(Class::Function | Class::Private)) {
            flows.push(Flow { from: value.into(), to: root(ir, pointer).into() });
        }
    } else if let Some(to) = ir[inst].result().filter(|&result| names_memory(result)) {
        flows.extend(ir.ids(inst).filter(|&from| names_memory(from)).map(|from| Flow { from, to }));
    }
}
