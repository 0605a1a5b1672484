//! Removes struct members that nothing reads. The others keep their offsets.
//!
//! A member is live if an access chain or an extraction names it. A struct is *whole*, with all that it contains,
//! if it is visible outside the module without offsets to describe it, or meets an instruction not known here.

use crate::analysis::pointers::is_chain;
use crate::grammar::{Capability, Class, Decoration, OPS, Op, ShaderDebugInfo, StorageClass, table};
use crate::ir::{Id, Inst, Ir, Marks, Section, SideTable};

const DEAD: u32 = u32::MAX;

#[derive(Default)]
pub struct DeadMembers {
    /// One more than the place in `numbers` of a struct's first member.
    starts: SideTable<u32>,
    /// [`DEAD`] or not; once all uses are known, each live member's new index.
    numbers: Vec<u32>,
    dead_count: usize,
    whole: SideTable<bool>,
    stack: Vec<Id>,
    structs: Vec<Inst>,
    /// The instructions that name members, or describe them.
    users: Vec<Inst>,
}

/// The indexes of an instruction that reaches into a composite.
struct Indexes {
    op: Op,
    ty: Id,
    first: usize,
    are_ids: bool,
}

/// False for the opcodes that [`DeadMembers::note_uses`] has nothing to say of.
static MAY_USE_MEMBERS: [bool; OPS.len()] = table!(OPS, true, |info| match info.op {
    Op::TypeStruct | Op::TypePointer => true,
    Op::Constant | Op::ConstantNull | Op::TypeForwardPointer | Op::FunctionEnd => false,
    Op::Label | Op::Branch | Op::BranchConditional | Op::SelectionMerge | Op::LoopMerge | Op::Return => false,
    op => !op.is_type(),
});

#[inline]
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
        // Blocks in it overlap each other.
        Workgroup => !ir.marks(ir.without_arrays(pointee)).any(Marks::BLOCK),
        _ => matches!(class, Function | Private | PushConstant | ShaderRecordBufferKHR),
    }
}

impl DeadMembers {
    pub fn run(&mut self, ir: &mut Ir) {
        if !ir.may_have([Op::TypeStruct]) || ir.has_physical_addresses() || !ir.has_capability(Capability::Shader) {
            return;
        }
        self.starts.clear();
        self.whole.clear();
        self.numbers.clear();
        self.structs.clear();
        self.users.clear();
        for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op == Op::TypeStruct) {
            self.structs.push(inst);
            self.starts.set(ir[inst].result, self.numbers.len() as u32 + 1);
            self.numbers.resize(self.numbers.len() + ir.arg_count(inst), DEAD);
        }
        self.dead_count = self.numbers.len();
        if self.find_dead(ir) {
            self.remove_dead(ir);
        }
    }

    /// Says whether any member is dead.
    fn find_dead(&mut self, ir: &Ir) -> bool {
        let mut note = |inst: Inst| {
            if self.dead_count > 0 && MAY_USE_MEMBERS[ir[inst].op as usize] {
                self.note_uses(ir, inst);
            }
            self.dead_count > 0
        };
        if ir.section(Section::Globals).all(&mut note) && ir.section(Section::Graphs).all(&mut note) {
            ir.functions().for_each(|func| ir.for_each_inst(func, |inst| _ = note(inst)));
        }
        self.dead_count > 0
    }

    #[inline(never)]
    fn remove_dead(&mut self, ir: &mut Ir) {
        for &inst in &self.structs {
            let span = self.span(ir, ir[inst].result);
            self.numbers[span].iter_mut().filter(|number| **number != DEAD).zip(0..).for_each(|(n, new)| *n = new);
        }
        // Paths are followed through the old types, so those change last.
        let reshaped = if ir.has_debug_info() { self.reshaped_types(ir) } else { SideTable::default() };
        self.users.iter().for_each(|&inst| self.update(ir, inst, &reshaped));
        for &inst in &self.structs {
            let (ty, numbers) = (ir[inst].result, &self.numbers[self.span(ir, ir[inst].result)]);
            if numbers.contains(&DEAD) {
                ir.renumber_members(ty, |old| numbers.get(old as usize).copied().filter(|&new| new != DEAD));
                self.drop_dead_operands(ir, inst, ty);
            }
        }
    }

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
    #[inline]
    fn keep_whole(&mut self, ir: &Ir, ty: Id) {
        let is_flat = matches!(
            ir.op_of(ty),
            Op::Nop | Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector
        );
        if !is_flat && !self.whole.get(ty) {
            self.keep_contents(ir, ty);
        }
    }

    #[inline(never)]
    fn keep_contents(&mut self, ir: &Ir, ty: Id) {
        self.stack.push(ty);
        while let Some(ty) = self.stack.pop() {
            if !self.whole.get(ty) {
                self.whole.set(ty, true);
                (0..self.span(ir, ty).len() as u32).for_each(|member| self.keep(ir, ty, member));
                self.stack.extend(ir.arg_ids(ir.def(ty)).filter(|&part| ir.op_of(part).is_type()));
            }
        }
    }

    #[inline(never)]
    fn note_uses(&mut self, ir: &Ir, inst: Inst) {
        use Op::*;
        let (op, ty, id) = (ir[inst].op, ir[inst].ty, ir[inst].result);
        if let Some(indexes) = indexes(ir, inst) {
            let mut names_member = indexes.op == CompositeInsert;
            for (_, ty, member) in indexes.steps(ir, inst).filter(|_| indexes.op != CompositeInsert) {
                self.keep(ir, ty, member);
                names_member = true;
            }
            return self.users.extend(names_member.then_some(inst));
        }
        let is_linked = || ir.has_decoration(id, Decoration::LinkageAttributes);
        let passes_pointers = match op {
            TypeStruct if ir.is_continued(inst) => return self.keep_whole(ir, id),
            TypePointer if !may_shrink(ir, ir.arg(inst, 0), ir.arg(inst, 1)) => return self.keep_whole(ir, id),
            Variable | Function if is_linked() => false,
            Load if ir.pointee(ir.type_of(ir.arg(inst, 0))) != ty => false,
            CompositeConstruct | ConstantComposite | SpecConstantComposite => {
                return self.users.extend((ir.op_of(ty) == TypeStruct).then_some(inst));
            }
            Load | Function | TypeStruct | TypePointer => return,
            _ if ir.is_debug(inst) => return self.users.push(inst),
            // These take numbers alone.
            _ if matches!(op.class(), Class::Arithmetic | Class::Bit) => return self.keep_whole(ir, ty),
            Variable | Undef if ir.is_global(id) => return,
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
    #[inline(never)]
    fn reshaped_types(&self, ir: &Ir) -> SideTable<bool> {
        let mut reshaped = SideTable::default();
        for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()) {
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
            match ir[inst].op {
                // Mesa refuses a construct of nothing.
                Op::CompositeConstruct if live.is_empty() => {
                    let null = ir.null(ty);
                    ir.replace(ir[inst].result, null);
                }
                op => ir.rewrite(inst, op, &live),
            }
        }
    }
}
