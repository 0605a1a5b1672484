//! Removes a task shader's stores to the members of its payload that nothing reads. The payload keeps its type, which
//! is all that matches it with the mesh shader's.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::memory::{Role, Use, UseVisitor, has_own_effect, walk_uses};
use crate::grammar::Op;
use crate::ir::view::AnyVariable;
use crate::ir::{Id, Inst, Ir, Marks, Section, StorageClass, Type, Value};

/// A member of the payload. `None` is all of it.
type Member = Option<u32>;

#[derive(Default)]
struct Survey {
    pointers: FxHashMap<Id, Member>,
    read: FxHashSet<Member>,
    stores: Vec<(Inst, Member)>,
}

impl UseVisitor for Survey {
    fn owner(&self, _: &Ir, id: Id) -> Option<usize> {
        self.pointers.contains_key(&id).then_some(0)
    }

    fn visit(&mut self, ir: &Ir, Use { inst, pointer, role, .. }: Use) {
        let member = self.pointers[&pointer.into()];
        match role {
            Role::Derives(chain) => {
                let picked = chain.indexes(ir).next().and_then(|index| ir.const_u32(index));
                self.pointers.insert(chain.result.into(), member.or(picked));
            }
            Role::Stores(_) if !has_own_effect(ir, inst) => self.stores.push((inst, member)),
            Role::Declares | Role::Describes => {}
            _ if ir[inst].op == Op::EmitMeshTasksEXT => {}
            _ => self.read.extend([member]),
        }
    }
}

fn survey(ir: &mut Ir, payload: Value) -> Survey {
    let mut survey = Survey::default();
    survey.pointers.insert(payload.into(), None);
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        walk_uses(ir, &cfg, &mut survey);
    }
    survey
}

/// The module's one payload, if that is a struct.
fn payload(ir: &Ir) -> Option<(Value, Type)> {
    let variables = ir.section(Section::Globals).filter_map(|inst| AnyVariable::at(ir, inst));
    let mut payloads = variables.filter(|variable| variable.class == StorageClass::TaskPayloadWorkgroupEXT);
    let payload = payloads.next().filter(|_| payloads.next().is_none())?.result;
    let is_plain = |&ty: &Type| ir.op_of(ty) == Op::TypeStruct && !ir.may_have_marks(Marks::VOLATILE);
    Some((payload, ir.pointee_of(payload).filter(is_plain)?))
}

pub fn remove_unread_stores(task: &mut Ir, mesh: &mut Ir) {
    let (Some((written, task_type)), Some((read, mesh_type))) = (payload(task), payload(mesh)) else { return };
    if is_same_type(task, task_type, mesh, mesh_type) {
        let mut own = survey(task, written);
        own.read.extend(survey(mesh, read).read);
        let is_unread = |member: Member| match member {
            Some(_) => !own.read.contains(&member) && !own.read.contains(&None),
            None => own.read.is_empty(),
        };
        own.stores.iter().filter(|store| is_unread(store.1)).for_each(|store| task.remove(store.0));
    }
}

/// Decorations count, as they may state a layout. An array whose length is not fixed is like no other.
fn is_same_type(left: &Ir, a: Type, right: &Ir, b: Type) -> bool {
    let (mut todo, mut seen) = (vec![(a, b)], FxHashSet::default());
    while let Some((a, b)) = todo.pop() {
        let is_alike = match (left.part_count(a), left.scalar(a)) {
            (Some(count), _) => right.part_count(b) == Some(count) && left.op_of(a) == right.op_of(b),
            (None, scalar) => scalar.is_some() && scalar == right.scalar(b),
        };
        if !is_alike || left.sorted_decorations(a.into()) != right.sorted_decorations(b.into()) {
            return false;
        }
        todo.extend(left.inner_types(a).zip(right.inner_types(b)).filter(|&pair| seen.insert(pair)));
    }
    true
}
