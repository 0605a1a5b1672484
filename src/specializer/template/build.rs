//! Makes a template. `globals`, `code` and `markers` each record what their instructions need, and how they can change.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arrange::arrange;
use super::{ALWAYS, Facts, Node, Role, Site, Template, Traits};
use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::{Decoration, Func, Id, Input, Inst, Ir, Marks, Nops, Operand, Section, Type};
use crate::passes::values::fold::{Calculation, Folder};
use crate::support::tables::Key;

/// How an instruction gets its [part](Facts::part).
#[derive(Clone, Copy, PartialEq)]
pub enum Bond {
    /// From its users.
    Free,
    /// It stands for one.
    Alone,
    /// It is needed just when this node is.
    With(Node),
    /// It is never copied.
    Dropped,
}

pub struct Builder<'a> {
    pub ir: &'a Ir,
    pub module: &'a Module<'a>,
    pub folder: Folder,
    pub template: Template,
    /// By node.
    pub bonds: Vec<Bond>,
    /// From a user to what it needs.
    pub needs: Vec<(Node, Node)>,
    /// By block, its nodes up to its terminator, with the markers before its label.
    pub spans: Vec<Range<Node>>,
    /// The first `OpUndef` of each type.
    pub undefined: FxHashMap<Type, Node>,
}

impl Template {
    /// `None` for a module that only the recipe can specialize. It must be settled.
    pub fn new(prepared: &Ir, input: Input) -> Option<Template> {
        let mut ir = prepared.copy();
        let words = arrange(&mut ir).map(|tangled| (ir.write(Nops::Skip), tangled));
        ir.give_back();
        let (words, tangled) = words?;
        let mut ir = Ir::load(Module::read(&words).ok()?, input).ok()?;
        let cfgs: Vec<_> = ir.functions().collect::<Vec<Func>>().into_iter().map(|func| (func, ir.cfg(func))).collect();
        let module = Module::read(&words).ok().filter(|module| ir.edits() == 0 && module.header.bound == ir.bound())?;
        let mut builder = Builder::new(&ir, &module);
        builder.add_globals()?;
        cfgs.iter().try_for_each(|(func, cfg)| builder.add_function(*func, cfg, &tangled))?;
        builder.add_markers();
        builder.watch_variables();
        let template = builder.finish();
        ir.give_back();
        Some(template)
    }
}

impl<'a> Builder<'a> {
    fn new(ir: &'a Ir, module: &'a Module<'a>) -> Builder<'a> {
        let (count, template) =
            (module.insts.len() + 1, Template { words: module.words.to_vec(), ..Template::default() });
        let (folder, bonds) = (Folder::new(ir), vec![Bond::Free; count]);
        let (needs, spans, undefined) = Default::default();
        let mut builder = Builder { ir, module, folder, template, bonds, needs, spans, undefined };
        builder.template.facts.push(Facts::default());
        for node in 1..count as Node {
            let (inst, binary) = (builder.inst(node), &module.insts[node as usize - 1]);
            let (ty, marks) = (builder.node(Id::from_word(binary.ty)), ir.result_marks(inst));
            let is_exact = marks.intersects(Marks::NO_CONTRACTION)
                || marks.intersects(Marks::OTHER) && ir.has_decoration(ir[inst].id(), Decoration::FPFastMathMode);
            let mut traits = Traits::empty();
            traits.set(Traits::GLOBAL, ir.is_in(inst, Section::Globals));
            traits.set(Traits::UNDEFINED, binary.op == Op::Undef);
            traits.set(Traits::NON_UNIFORM, marks.intersects(Marks::NON_UNIFORM));
            traits.set(Traits::RELAXED, marks.intersects(Marks::RELAXED_PRECISION));
            traits.set(Traits::EXACT, is_exact);
            traits.set(Traits::BUILDS_AGGREGATE, ir.builds_aggregate(inst));
            builder.template.facts.push(Facts { id: binary.result, ty, part: node, role: Role::Plain, traits });
        }
        builder
    }

    pub fn inst(&self, node: Node) -> Inst {
        self.ir.loaded(node - 1)
    }

    pub fn node_at(&self, inst: Inst) -> Node {
        (inst.index() + 1).saturating_sub(self.ir.loaded(0).index()) as Node
    }

    pub fn node(&self, id: impl Into<Id>) -> Node {
        self.node_at(self.ir.def(id))
    }

    pub fn words_of(&self, node: Node) -> Range<usize> {
        let inst = &self.module.insts[node as usize - 1];
        inst.offset()..inst.arg_range().end
    }

    pub fn has(&self, node: Node, traits: Traits) -> bool {
        self.template.facts[node as usize].traits.intersects(traits)
    }

    pub fn may_be_constant(&self, node: Node) -> bool {
        self.has(node, Traits::MAY_BE_KNOWN) || matches!(self.template.facts[node as usize].role, Role::Constant(_))
    }

    pub fn facts(&mut self, node: Node) -> &mut Facts {
        &mut self.template.facts[node as usize]
    }

    pub fn bind(&mut self, node: Node, bond: Bond) {
        self.bonds[node as usize] = bond;
    }

    /// `user` needs the type and the operands of the instruction.
    pub fn need_operands(&mut self, user: Node, inst: Inst) {
        let ir = self.ir;
        for id in ir[inst].ty().map(Id::from).into_iter().chain(ir.ids(inst)).filter(|&id| ir.op_of(id) != Op::Label) {
            self.needs.push((user, self.node(id)));
        }
    }

    pub fn site(&self, inst: Inst) -> Option<Site> {
        let (ir, mut operands) = (self.ir, [ALWAYS; 4]);
        let calculation = Calculation::of(ir, &self.folder, inst)?;
        let count =
            operands.iter_mut().zip(ir.values(inst)).map(|(operand, value)| *operand = self.node(value)).count();
        let component = self.node(ir.lanes(ir[inst].value_type()).0);
        Some(Site { node: self.node_at(inst), calculation, operands, count, component })
    }
}
