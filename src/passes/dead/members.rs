//! Removes struct members that nothing reads. The others keep their offsets.
//!
//! A member is live if an access chain or an extraction names it. A struct is *whole*, with all that it contains,
//! if it is visible outside the module without offsets to describe it, or meets an instruction not known here.

use crate::grammar::{Class, OPS, Op, table};
use crate::ir::view::{self, DebugValue, PointerType, StructType};
use crate::ir::{
    Capability, Decoration, Field, Handle, Id, Inst, Ir, Marks, Operand, Section, StorageClass, Type, Value,
};
use crate::support::tables::{SideMap, SideTable};

/// Where a removed member may leave a gap between offsets.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    Anywhere,
    /// GLSL and HLSL can place only a block's own members, so SPIRV-Cross refuses a gap in a struct inside one.
    /// A struct that [`fills_padding`] counts as a block.
    OnlyInBlocks,
}

#[derive(Default)]
pub struct DeadMembers {
    /// The place in `numbers` of a struct's first member.
    starts: SideMap<Type, usize>,
    /// `None` for a dead member. Once all uses are known, a live one has its new index.
    numbers: Vec<Option<u32>>,
    dead_count: usize,
    whole: SideTable<Type, bool>,
    stack: Vec<Type>,
    structs: Vec<Type>,
    /// The instructions that name members, or describe them.
    users: Vec<Inst>,
}

/// The indexes of an instruction that reaches into a composite.
struct Indexes {
    op: Op,
    /// The composite, or the pointer to it.
    base: Value,
    /// What the first index picks a part of, if that is known.
    ty: Option<Type>,
    /// The place of the first index among the operands.
    first: usize,
    are_ids: bool,
}

/// False for the opcodes that [`DeadMembers::note_uses`] has nothing to say of.
static MAY_USE_MEMBERS: [bool; OPS.len()] = table!(OPS, true, |info| match info.op {
    Op::TypeStruct | Op::TypePointer => true,
    Op::Constant | Op::ConstantNull | Op::TypeForwardPointer | Op::FunctionEnd => false,
    Op::Label | Op::Branch | Op::BranchConditional | Op::SelectionMerge | Op::LoopMerge | Op::Return => false,
    Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended | Op::Select => true,
    Op::VectorShuffle => false,
    op => !op.is_type() && !matches!(info.class, Class::Arithmetic | Class::Bit | Class::RelationalAndLogical),
});

/// It goes by place and not by view, as an `OpSpecConstantOp` has the same operands after an opcode.
#[inline]
fn indexes(ir: &Ir, inst: Inst) -> Option<Indexes> {
    let skip = usize::from(ir[inst].op == Op::SpecConstantOp);
    let op = if skip == 1 { Op::from_code(ir.operand(inst, 0)?)? } else { ir[inst].op };
    let (base_at, first, are_ids) = match op {
        Op::AccessChain | Op::InBoundsAccessChain => (0, 1, true),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (0, 2, true),
        Op::ArrayLength | Op::CompositeExtract => (0, 1, false),
        Op::CompositeInsert => (1, 2, false),
        _ => return None,
    };
    let base: Value = ir.operand(inst, skip + base_at)?;
    let ty = if are_ids || op == Op::ArrayLength { ir.pointee_of(base) } else { Some(ir.type_of(base)) };
    (skip == 0 || !are_ids).then_some(Indexes { op, base, ty, first: skip + first, are_ids })
}

impl Indexes {
    /// Each index into a struct: its place among the operands, the struct and the member.
    fn steps<'a>(&'a self, ir: &'a Ir, inst: Inst) -> impl Iterator<Item = (usize, Type, u32)> + 'a {
        let mut ty = self.ty;
        (self.first..ir.word_count(inst)).filter_map(move |at| {
            let outer = ty.take()?;
            if ir.op_of(outer) != Op::TypeStruct {
                ty = ir.part_type(outer, 0);
                return None;
            }
            let member = if self.are_ids { ir.const_u32(ir.operand(inst, at)?)? } else { ir.operand(inst, at)? };
            ty = ir.part_type(outer, member);
            Some((at, outer, member))
        })
    }
}

/// Whether the memory behind such a pointer is the module's own, or is only read, by offset.
fn may_shrink(ir: &Ir, pointer: PointerType) -> bool {
    use StorageClass as Class;
    let has = |marks: Marks| pointer.pointee.is_some_and(|ty| ir.marks(ir.without_arrays(ty)).intersects(marks));
    match pointer.class {
        Class::Uniform => !has(Marks::BUFFER_BLOCK),
        // Blocks in it overlap each other.
        Class::Workgroup => !has(Marks::BLOCK),
        class => matches!(class, Class::Function | Class::Private | Class::PushConstant | Class::ShaderRecordBufferKHR),
    }
}

/// Whether a member starts off a 16-byte boundary right after a struct, an array or a matrix. A uniform buffer needs a
/// device feature for that, unless the earlier member goes.
fn fills_padding(ir: &Ir, ty: Type) -> bool {
    let is_padded = |member: u32| {
        let op = ir.part_type(ty, member).map(|part| ir.op_of(part));
        matches!(op, Some(Op::TypeStruct | Op::TypeArray | Op::TypeMatrix))
    };
    ir.decorations(ty).any(|d| {
        let is_off_boundary = d.decoration == Decoration::Offset && d.values.first().is_some_and(|at| at % 16 != 0);
        is_off_boundary && d.member.and_then(|member| member.checked_sub(1)).is_some_and(is_padded)
    })
}

impl DeadMembers {
    pub fn run(&mut self, ir: &mut Ir, gaps: Gaps) {
        if !ir.may_have([Op::TypeStruct]) || ir.has_physical_addresses() || !ir.has_capability(Capability::Shader) {
            return;
        }
        self.starts.clear();
        self.whole.clear();
        self.numbers.clear();
        self.structs.clear();
        self.users.clear();
        for declared in ir.section(Section::Globals).filter_map(|inst| StructType::at(ir, inst)) {
            self.structs.push(declared.result);
            self.starts.insert(declared.result, self.numbers.len());
            self.numbers.resize(self.numbers.len() + declared.members(ir).len(), None);
        }
        self.dead_count = self.numbers.len();
        if gaps == Gaps::OnlyInBlocks {
            self.keep_nested_layouts(ir);
        }
        if self.find_dead(ir) {
            self.remove_dead(ir);
        }
    }

    fn keep_nested_layouts(&mut self, ir: &Ir) {
        for at in 0..self.structs.len() {
            let ty = self.structs[at];
            let is_laid_out = || ir.member_decoration(ty, 0, Decoration::Offset).is_some();
            if !ir.marks(ty).intersects(Marks::BLOCK) && is_laid_out() && !fills_padding(ir, ty) {
                self.keep_whole(ir, ty);
            }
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
        for &ty in &self.structs {
            let span = self.span(ir, ty);
            self.numbers[span].iter_mut().flatten().zip(0..).for_each(|(number, new)| *number = new);
        }
        // Paths are followed through the old types, so those change last.
        let reshaped = if ir.has_debug_info() { self.reshaped_types(ir) } else { SideTable::default() };
        self.users.iter().for_each(|&inst| self.update(ir, inst, &reshaped));
        for &ty in &self.structs {
            let numbers = &self.numbers[self.span(ir, ty)];
            if numbers.contains(&None) {
                ir.renumber_members(ty, |old| numbers.get(old as usize).copied().flatten());
                self.drop_dead_operands(ir, ir.def(ty), ty);
            }
        }
    }

    /// Empty for anything but a struct.
    fn span(&self, ir: &Ir, ty: Type) -> std::ops::Range<usize> {
        self.starts.get(ty).map_or(0..0, |start| start..start + ir.word_count(ir.def(ty)))
    }

    /// The member's new index; `None` if it is dead.
    fn number(&self, ir: &Ir, ty: Type, member: u32) -> Option<u32> {
        self.numbers[self.span(ir, ty)].get(member as usize).copied().unwrap_or(Some(member))
    }

    fn keep(&mut self, ir: &Ir, ty: Type, member: u32) {
        let span = self.span(ir, ty);
        if let Some(number) = self.numbers[span].get_mut(member as usize) {
            self.dead_count -= usize::from(number.replace(member).is_none());
        }
    }

    /// Reaches through pointers and function types too.
    #[inline]
    fn keep_whole(&mut self, ir: &Ir, ty: Type) {
        let is_flat = matches!(
            ir.op_of(ty),
            Op::Nop | Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector
        );
        if !is_flat && !self.whole.get(ty) {
            self.keep_contents(ir, ty);
        }
    }

    #[inline(never)]
    fn keep_contents(&mut self, ir: &Ir, ty: Type) {
        self.stack.push(ty);
        while let Some(ty) = self.stack.pop() {
            if !self.whole.get(ty) {
                self.whole.set(ty, true);
                (0..self.span(ir, ty).len() as u32).for_each(|member| self.keep(ir, ty, member));
                self.stack.extend(ir.inner_types(ty));
            }
        }
    }

    #[inline(never)]
    fn note_uses(&mut self, ir: &Ir, inst: Inst) {
        use Op::*;
        let (op, ty) = (ir[inst].op, ir[inst].ty());
        if let Some(indexes) = indexes(ir, inst) {
            let mut names_member = indexes.op == CompositeInsert;
            for (_, ty, member) in indexes.steps(ir, inst).filter(|_| indexes.op != CompositeInsert) {
                self.keep(ir, ty, member);
                names_member = true;
            }
            return self.users.extend(names_member.then_some(inst));
        }
        let is_linked = || ir.has_decoration(ir[inst].id(), Decoration::LinkageAttributes);
        // Whether a pointer among its operands and its result leaves the pointee's members unused.
        let passes_pointers = match op {
            TypeStruct if ir.is_continued(inst) => return self.keep_whole(ir, Type::from_id(ir[inst].id())),
            TypePointer
                if let Some(pointer) = PointerType::at(ir, inst)
                    && !may_shrink(ir, pointer) =>
            {
                return self.keep_whole(ir, pointer.result);
            }
            Variable | Function if is_linked() => false,
            Load if view::Load::at(ir, inst).and_then(|load| ir.pointee_of(load.pointer)) != ty => false,
            CompositeConstruct | ConstantComposite | SpecConstantComposite => {
                return self.users.extend((ir.op_of(ir[inst].value_type()) == TypeStruct).then_some(inst));
            }
            Load | Function | TypeStruct | TypePointer => return,
            _ if ir.is_debug(inst) => return self.users.push(inst),
            Variable | Undef if ir.is_global(ir[inst].id()) => return,
            Variable | FunctionParameter | FunctionCall | Phi | Select | CopyObject | Store | ReturnValue => true,
            _ => false,
        };
        let operands = ir.ids(inst).filter(|&id| op != FunctionCall || ir.op_of(id) != Function);
        let type_in = |id: Id| if ir.op_of(id).is_type() { Some(Type::from_id(id)) } else { ir[ir.def(id)].ty() };
        for ty in operands.filter_map(type_in).chain(ty) {
            if !passes_pointers || ir.op_of(ty) != TypePointer {
                self.keep_whole(ir, ty);
            }
        }
    }

    /// The types in which a member changes its index, at any depth.
    #[inline(never)]
    fn reshaped_types(&self, ir: &Ir) -> SideTable<Id, bool> {
        let mut reshaped = SideTable::default();
        for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()) {
            let Some(ty) = ir[inst].result().map(Type::from_id) else { continue };
            let numbers = &self.numbers[self.span(ir, ty)];
            let moves = numbers.iter().zip(0..).any(|(new, old)| new.is_some_and(|new| new != old));
            reshaped.set(ty, moves || ir.ids(inst).any(|part| reshaped.get(part)));
        }
        reshaped
    }

    fn update(&self, ir: &mut Ir, inst: Inst, reshaped: &SideTable<Id, bool>) {
        if let Some(indexes) = indexes(ir, inst) {
            let steps = indexes.steps(ir, inst).map(|(at, ty, old)| (at, old, self.number(ir, ty, old)));
            for (at, _, new) in steps.filter(|&(_, old, new)| Some(old) != new).collect::<Vec<_>>() {
                // Only an insert can name a dead member, and it then changes nothing.
                let Some(new) = new else { return ir.replace(ir[inst].value(), indexes.base) };
                let word = if indexes.are_ids { ir.uint(new).word() } else { new };
                ir.set(inst, Field::at(at), word);
            }
        } else if matches!(ir[inst].op, Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite) {
            self.drop_dead_operands(ir, inst, ir[inst].value_type());
        } else if DebugValue::at(ir, inst).is_some_and(|described| reshaped.get(ir.type_of(described.value))) {
            // A debugger would show one member under another's name.
            ir.remove(inst);
        }
    }

    fn drop_dead_operands(&self, ir: &mut Ir, inst: Inst, ty: Type) {
        let numbers = &self.numbers[self.span(ir, ty)];
        if numbers.contains(&None) {
            let live = ir.ids(inst).zip(numbers).filter(|(_, number)| number.is_some());
            let live: Vec<Id> = live.map(|(id, _)| id).collect();
            match ir[inst].op {
                // Mesa refuses a construct of nothing.
                Op::CompositeConstruct if live.is_empty() => {
                    let null = ir.null(ty);
                    ir.replace(ir[inst].value(), null);
                }
                op => ir.rewrite(inst, op, &live),
            }
        }
    }
}
