//! Removes struct members that nothing reads. The others keep their offsets.
//!
//! A member is live if an access chain or an extraction names it. A struct is *whole*, with all that it contains,
//! if it is visible outside the module without offsets to describe it, or meets an instruction not known here.

use crate::analysis::pointers::is_chain;
use crate::grammar::{Capability, Decoration, Op, ShaderDebugInfo, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};

const DEAD: u32 = u32::MAX;

#[derive(Default)]
struct Members {
    /// One more than the place in `numbers` of a struct's first member.
    starts: SideTable<u32>,
    /// [`DEAD`] or not; once all uses are known, each live member's new index.
    numbers: Vec<u32>,
    dead_count: usize,
    whole: SideTable<bool>,
    stack: Vec<Id>,
}

pub fn run(ir: &mut Ir) {
    let mut members = Members::default();
    let structs: Vec<Inst> = ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::TypeStruct).collect();
    if structs.is_empty() || ir.has_physical_addresses() || !ir.has_capability(Capability::Shader) {
        return;
    }
    for &inst in &structs {
        members.starts.set(ir[inst].result, members.numbers.len() as u32 + 1);
        members.numbers.resize(members.numbers.len() + ir.arg_count(inst), DEAD);
    }
    members.dead_count = members.numbers.len();

    let code = ir.functions().flat_map(|func| ir.function_insts(func));
    for inst in ir.section(Section::Globals).chain(code).chain(ir.section(Section::Graphs)) {
        members.note_uses(ir, inst);
        if members.dead_count == 0 {
            return;
        }
    }
    for &inst in &structs {
        let span = members.span(ir, ir[inst].result);
        members.numbers[span].iter_mut().filter(|number| **number != DEAD).zip(0..).for_each(|(n, new)| *n = new);
    }

    // Paths are followed through the old types, so those change last.
    let reshaped = members.reshaped_types(ir);
    for inst in ir.all_insts().filter(|&inst| !ir.is_attachment(inst)).collect::<Vec<_>>() {
        members.update(ir, inst, &reshaped);
    }
    for inst in structs {
        members.update_struct(ir, inst);
    }
}

/// The indexes of an instruction that reaches into a composite.
struct Indexes {
    op: Op,
    ty: Id,
    first: usize,
    are_ids: bool,
}

fn indexes(ir: &Ir, inst: Inst) -> Option<Indexes> {
    let skip = usize::from(ir[inst].op == Op::SpecConstantOp);
    let op = if skip == 1 { Op::from_code(ir.arg(inst, 0))? } else { ir[inst].op };
    let type_at = |at: usize| ir.type_of(ir.arg(inst, skip + at));
    let (ty, first, are_ids) = match op {
        _ if is_chain(op) => (ir.pointee(type_at(0)), 1, true),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (ir.pointee(type_at(0)), 2, true),
        Op::ArrayLength => (ir.pointee(type_at(0)), 1, false),
        Op::CompositeExtract => (type_at(0), 1, false),
        Op::CompositeInsert => (type_at(1), 2, false),
        _ => return None,
    };
    (skip == 0 || !are_ids).then_some(Indexes { op, ty, first: skip + first, are_ids })
}

impl Indexes {
    /// Each index into a struct: its operand, the struct and the member.
    fn steps<'a>(&'a self, ir: &'a Ir, inst: Inst) -> impl Iterator<Item = (usize, Id, u32)> + 'a {
        let mut ty = self.ty;
        (self.first..ir.arg_count(inst)).filter_map(move |at| {
            let word = ir.arg(inst, at);
            let index = if self.are_ids { ir.const_u32(word).unwrap_or(DEAD) } else { word };
            let outer = ty;
            ty = ir.part_type(outer, index);
            (ir.op_of(outer) == Op::TypeStruct).then_some((at, outer, index))
        })
    }
}

/// Whether memory of this class is the module's own, or is only read, by offset.
fn may_shrink(ir: &Ir, class: u32, pointee: Id) -> bool {
    use StorageClass::*;
    match class {
        Uniform => !ir.marks(ir.without_arrays(pointee)).any(Marks::BUFFER_BLOCK),
        _ => matches!(class, Function | Private | Workgroup | PushConstant | ShaderRecordBufferKHR),
    }
}

impl Members {
    /// Empty for anything but a struct.
    fn span(&self, ir: &Ir, ty: Id) -> std::ops::Range<usize> {
        let start = (self.starts.get(ty) as usize).checked_sub(1);
        start.map_or(0..0, |start| start..start + ir.arg_count(ir.def(ty)))
    }

    fn number(&self, ir: &Ir, ty: Id, member: u32) -> u32 {
        self.numbers[self.span(ir, ty)].get(member as usize).copied().unwrap_or(member)
    }

    fn keep(&mut self, ir: &Ir, ty: Id, member: u32) {
        let span = self.span(ir, ty);
        if let Some(number) = self.numbers[span].get_mut(member as usize) {
            self.dead_count -= usize::from(std::mem::replace(number, 0) == DEAD);
        }
    }

    /// Reaches through pointers and function types too.
    fn keep_whole(&mut self, ir: &Ir, ty: Id) {
        let is_flat = matches!(
            ir.op_of(ty),
            Op::Nop | Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector
        );
        if is_flat || self.whole.get(ty) {
            return;
        }
        self.stack.push(ty);
        while let Some(ty) = self.stack.pop() {
            if !self.whole.get(ty) {
                self.whole.set(ty, true);
                (0..self.span(ir, ty).len() as u32).for_each(|member| self.keep(ir, ty, member));
                self.stack.extend(ir.arg_ids(ir.def(ty)).filter(|&part| ir.op_of(part).is_type()));
            }
        }
    }

    fn note_uses(&mut self, ir: &Ir, inst: Inst) {
        use Op::*;
        let (op, ty, id) = (ir[inst].op, ir[inst].ty, ir[inst].result);
        if let Some(indexes) = indexes(ir, inst) {
            if indexes.op != CompositeInsert {
                indexes.steps(ir, inst).for_each(|(_, ty, member)| self.keep(ir, ty, member));
            }
            return;
        }
        let is_linked = || ir.has_decoration(id, Decoration::LinkageAttributes);
        let passes_pointers = match op {
            TypeStruct if ir.is_continued(inst) => return self.keep_whole(ir, id),
            TypePointer if !may_shrink(ir, ir.arg(inst, 0), ir.arg(inst, 1)) => return self.keep_whole(ir, id),
            Variable | Function if is_linked() => false,
            Load if ir.pointee(ir.type_of(ir.arg(inst, 0))) != ty => false,
            Load | CompositeConstruct | ConstantComposite | SpecConstantComposite | ConstantNull | Function => return,
            Variable | Undef if ir.is_global(id) => return,
            _ if op.is_type() || op == TypeForwardPointer || ir.is_debug(inst) => return,
            Variable | FunctionParameter | FunctionCall | Phi | Select | CopyObject | Store | ReturnValue => true,
            _ => false,
        };
        let operands = ir.arg_ids(inst).filter(|&id| op != FunctionCall || ir.op_of(id) != Function);
        for ty in operands.map(|id| if ir.op_of(id).is_type() { id } else { ir.type_of(id) }).chain([ty]) {
            if !passes_pointers || ir.op_of(ty) != TypePointer {
                self.keep_whole(ir, ty);
            }
        }
    }

    /// The types in which a member changes its index, at any depth.
    fn reshaped_types(&self, ir: &Ir) -> SideTable<bool> {
        let mut reshaped = SideTable::default();
        for inst in ir.section(Section::Globals).filter(|&inst| ir.has_debug_info() && ir[inst].op.is_type()) {
            let numbers = &self.numbers[self.span(ir, ir[inst].result)];
            let moves = numbers.iter().zip(0..).any(|(&new, old)| new != DEAD && new != old);
            reshaped.set(ir[inst].result, moves || ir.arg_ids(inst).any(|part| reshaped.get(part)));
        }
        reshaped
    }

    fn update(&self, ir: &mut Ir, inst: Inst, reshaped: &SideTable<bool>) {
        if let Some(indexes) = indexes(ir, inst) {
            let steps = indexes.steps(ir, inst).map(|(at, ty, old)| (at, old, self.number(ir, ty, old)));
            for (at, _, new) in steps.filter(|(_, old, new)| old != new).collect::<Vec<_>>() {
                if new == DEAD {
                    return ir.replace(ir[inst].result, ir.arg(inst, indexes.first - 1));
                }
                let word = if indexes.are_ids { ir.uint(new) } else { new };
                ir.set_arg(inst, at, word);
            }
        } else if matches!(ir[inst].op, Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite) {
            self.drop_dead_operands(ir, inst, ir[inst].ty);
        } else if matches!(ir.debug_op(inst), Some(ShaderDebugInfo::DebugValue | ShaderDebugInfo::DebugDeclare))
            && reshaped.get(ir.type_of(ir.arg(inst, 3)))
        {
            // A debugger would show one member under another's name.
            ir.remove(inst);
        }
    }

    fn drop_dead_operands(&self, ir: &mut Ir, inst: Inst, ty: Id) {
        let numbers = &self.numbers[self.span(ir, ty)];
        if numbers.contains(&DEAD) {
            let live = ir.arg_ids(inst).zip(numbers).filter(|&(_, &number)| number != DEAD);
            let live: Vec<Id> = live.map(|(id, _)| id).collect();
            ir.rewrite(inst, ir[inst].op, &live);
        }
    }

    fn update_struct(&self, ir: &mut Ir, inst: Inst) {
        let ty = ir[inst].result;
        let numbers = &self.numbers[self.span(ir, ty)];
        if !numbers.contains(&DEAD) {
            return;
        }
        let of_members = ir.attached(ty).filter(|&other| ir.attached_member(other).is_some());
        let of_members: Vec<(Op, Vec<u32>)> = of_members.map(|other| (ir[other].op, ir.args(other).to_vec())).collect();
        ir.remove_attached(ty, |ir, other| ir.attached_member(other).is_some());
        for (op, mut args) in of_members.into_iter().rev() {
            args[1] = numbers.get(args[1] as usize).copied().unwrap_or(DEAD);
            if args[1] != DEAD {
                ir.add(if op == Op::MemberName { Section::Names } else { Section::Annotations }, op, 0, &args);
            }
        }
        self.drop_dead_operands(ir, inst, ty);
    }
}
