//! Reads from a module what its constants can change, and what each instruction needs.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arrange::arrange;
use super::repeats::Repeated;
use super::{
    ALWAYS, Block, BlockNumber, Choice, Description, Facts, Function, Markers, Node, OpenConstant, Phi, Role, Site,
    Source, Template, Traits,
};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory};
use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::view::{self, DebugValue, ForwardPointer};
use crate::ir::{
    self, Cfg, Decoration, Func, Id, Input, Inst, Ir, Label, Marks, Nops, Operand, Section, ShaderDebugInfo, Type,
    must_be_unique,
};
use crate::passes::Keep;
use crate::passes::dead::globals::is_root;
use crate::passes::finish::builds_aggregate;
use crate::passes::values::fold::{Calculation, Folder, Numbers};
use crate::support::tables::Key;

const KEEP: Keep = Keep { bindings: true, spec_constants: false, interface: true, outputs: true };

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
    undefined: FxHashMap<Type, Node>,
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
            traits.set(Traits::BUILDS_AGGREGATE, builds_aggregate(ir, inst));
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

    fn facts(&mut self, node: Node) -> &mut Facts {
        &mut self.template.facts[node as usize]
    }

    fn bind(&mut self, node: Node, bond: Bond) {
        self.bonds[node as usize] = bond;
    }

    /// `user` needs the type and the operands of the instruction.
    fn need_operands(&mut self, user: Node, inst: Inst) {
        let ir = self.ir;
        for id in ir[inst].ty().map(Id::from).into_iter().chain(ir.ids(inst)).filter(|&id| ir.op_of(id) != Op::Label) {
            self.needs.push((user, self.node(id)));
        }
    }

    fn add_globals(&mut self) -> Option<()> {
        let ir = self.ir;
        for node in 1..self.bonds.len() as Node {
            let inst = self.inst(node);
            if ir.is_in(inst, Section::Markers) {
                continue;
            } else if ir[inst].op == Op::Function {
                break;
            } else if ir.as_decoration(inst).is_some_and(|it| it.decoration == Decoration::SpecId) {
                self.bind(node, Bond::Dropped);
            } else if let Some(target) =
                ir.attached_to(inst).or(ForwardPointer::at(ir, inst).map(|it| it.pointer.into()))
            {
                self.bind(node, Bond::With(self.node(target)));
                self.need_operands(self.node(target), inst);
            } else if ir.is_in(inst, Section::Globals) {
                self.add_global(node, inst)?;
            } else {
                self.needs.push((ALWAYS, node));
                self.need_operands(node, inst);
            }
        }
        self.template.spec_ids.sort_unstable();
        Some(())
    }

    fn add_global(&mut self, node: Node, inst: Inst) -> Option<()> {
        let (ir, op) = (self.ir, self.ir[inst].op);
        if is_root(ir, inst, KEEP) {
            self.needs.push((ALWAYS, node));
        }
        if op.is_spec_constant() {
            if let Some(zero) = Numbers::zero(ir, ir[inst].ty()?) {
                return self.add_open_constant(node, inst, zero);
            }
            (op == Op::SpecConstantComposite).then_some(())?;
            let at = self.words_of(node).start;
            self.template.words[at] ^= op.code() ^ Op::ConstantComposite.code();
        } else if op == Op::Undef {
            self.undefined.entry(ir[inst].value_type()).or_insert(node);
        } else if let Some(numbers) = ir[inst].ty().and_then(|_| Numbers::read(ir, ir[inst].value())) {
            self.facts(node).role = Role::Constant(self.template.constants.len() as u32);
            self.template.constants.push(numbers);
            // Some operands must not be an `OpConstantNull`.
            if ir.result_marks(inst).is_empty() && op != Op::ConstantNull {
                let key = (self.facts(node).ty, numbers.lanes);
                self.template.shared.entry(key).or_insert(node);
            }
        } else if op.is_type() {
            for operand in
                ir.ids(inst).map(|id| self.node(id)).filter(|&it| self.has(it, Traits::REPLACEABLE)).collect::<Vec<_>>()
            {
                // Two such types could become the same.
                (!must_be_unique(op)).then_some(())?;
                self.template.openings.lengths.push(operand);
            }
        }
        self.need_operands(node, inst);
        Some(())
    }

    fn add_open_constant(&mut self, node: Node, inst: Inst, zero: Numbers) -> Option<()> {
        let (ir, id) = (self.ir, self.ir[inst].id());
        let default = |bits: u64| zero.with(|_| Some(bits)).filter(|zero| zero.len == 1).map(Source::Default);
        let source = match (ir[inst].op, ir.words(inst)) {
            (Op::SpecConstantFalse, _) => default(0),
            (Op::SpecConstantTrue, _) => default(1),
            (Op::SpecConstant, &[low]) => default(low.into()),
            (Op::SpecConstant, &[low, high]) => default(u64::from(high) << 32 | u64::from(low)),
            _ => self.site(inst).map(Source::Computed),
        }?;
        if let (Source::Default(_), Some(spec_id)) = (&source, ir.decoration_value(id, Decoration::SpecId)) {
            self.template.spec_ids.push((spec_id, self.template.open.len()));
        }
        let is_shared = ir.decorations(id).all(|it| it.decoration == Decoration::SpecId);
        self.template.open.push(OpenConstant { node, is_shared, source });
        self.facts(node).traits |= Traits::REPLACEABLE | Traits::MAY_BE_KNOWN;
        self.bind(node, Bond::Dropped);
        Some(())
    }

    pub fn site(&self, inst: Inst) -> Option<Site> {
        let (ir, mut operands) = (self.ir, [ALWAYS; 4]);
        let calculation = Calculation::of(ir, &self.folder, inst)?;
        let count =
            operands.iter_mut().zip(ir.values(inst)).map(|(operand, value)| *operand = self.node(value)).count();
        let component = self.node(ir.lanes(ir[inst].value_type()).0);
        Some(Site { node: self.node_at(inst), calculation, operands, count, component })
    }

    fn add_function(&mut self, func: Func, cfg: &Cfg, tangled: &[Label]) -> Option<()> {
        let (ir, first) = (self.ir, self.template.blocks.len() as BlockNumber);
        let node = self.node_at(ir.function_def(func));
        for inst in ir
            .function_insts(func)
            .filter(|&inst| matches!(ir[inst].op, Op::Function | Op::FunctionParameter | Op::FunctionEnd))
        {
            self.bind(self.node_at(inst), Bond::With(node));
            self.need_operands(node, inst);
        }
        self.bind(node, Bond::Alone);
        self.facts(node).role = Role::Function(self.template.functions.len() as u32);
        if ir.is_exported(ir.function_id(func)) {
            self.needs.push((ALWAYS, node));
        }
        let blocks = first..first + cfg.len() as BlockNumber;
        self.template.functions.push(Function { node, blocks, opening: 0..0, closing: 0..0 });
        let repeated = self.find_repeats(func);
        cfg.blocks().try_for_each(|block| self.add_block(cfg, block, first, &repeated))?;
        self.watch_loops(cfg, first, tangled);
        Some(())
    }

    fn ending(&self, cfg: &Cfg, block: ir::Block) -> Node {
        self.node_at(self.ir.terminator(cfg.label(block)))
    }

    /// `first` is the number of the function's entry block.
    fn add_block(&mut self, cfg: &Cfg, block: ir::Block, first: BlockNumber, repeated: &Repeated) -> Option<()> {
        let (ir, label, place) = (self.ir, cfg.label(block), cfg.place(block));
        let number = |block: ir::Block| first + block.index() as BlockNumber;
        for (graph, edges) in [
            (&mut self.template.successors, cfg.successors(block)),
            (&mut self.template.predecessors, cfg.predecessors(block)),
        ] {
            edges.iter().for_each(|other| graph.push_edge(number(other)));
            graph.end_node();
        }
        let Template { phis, sites, repeats, descriptions, .. } = &self.template;
        let mut plan = Block {
            label: self.node(label),
            ending: self.ending(cfg, block),
            merge: place.merge.map(number),
            continue_target: place.continue_target.map(number),
            construct: place.construct.map(number),
            in_continue: place.in_continue,
            phis: phis.len()..0,
            sites: sites.len()..0,
            repeats: repeats.len()..0,
            descriptions: descriptions.len()..0,
            ..Block::default()
        };
        self.bind(plan.label, Bond::Alone);
        // A loop's header is part of it, and a selection's is not.
        let around = if cfg.is_loop_header(block) { Some(block) } else { place.construct };
        for inst in ir.insts(label).take_while(|&inst| inst != ir.body_end(label)) {
            let node = self.node_at(inst);
            if ir.is_debug(inst) {
                self.add_description(node, inst);
                continue;
            }
            self.needs.extend(around.map(|header| (node, self.ending(cfg, header))));
            plan.is_ending_needed |= cfg.loop_of(block).is_some() && memory::may_be_waited_on(ir, inst);
            if ir[inst].op == Op::Phi {
                self.add_phi(inst, cfg, block, first)?;
                continue;
            }
            self.need_operands(node, inst);
            self.watch_indexes(inst);
            if let Some(&value) = repeated.get(&node) {
                self.add_repeat(node, value);
            }
            if has_effect(ir, inst) && plan.effects == ALWAYS {
                plan.effects = node;
                self.bind(node, Bond::Alone);
            } else if has_effect(ir, inst) {
                self.bind(node, Bond::With(plan.effects));
            } else if ir.ids(inst).any(|id| self.has(self.node(id), Traits::MAY_BE_KNOWN)) {
                self.add_site(inst);
            }
        }
        self.add_ending(cfg, block, first, &mut plan)?;
        let Template { phis, sites, repeats, descriptions, .. } = &self.template;
        (plan.phis.end, plan.sites.end, plan.descriptions.end) = (phis.len(), sites.len(), descriptions.len());
        plan.repeats.end = repeats.len();
        let is_marker = |&node: &Node| ir.is_in(self.inst(node), Section::Markers);
        self.spans.push((1..plan.label).rev().take_while(is_marker).last().unwrap_or(plan.label)..plan.ending);
        self.template.blocks.push(plan);
        Some(())
    }

    fn add_phi(&mut self, inst: Inst, cfg: &Cfg, block: ir::Block, first: BlockNumber) -> Option<()> {
        let (ir, node, start) = (self.ir, self.node_at(inst), self.template.incoming.len());
        let mut may_be_known = false;
        let mut may_be_idle = true;
        for (value, from) in ir.incoming(inst) {
            let from = cfg.block(from)?;
            self.template.incoming.push((self.node(value), first + from.index() as BlockNumber));
            if from < block {
                may_be_known |= self.may_be_constant(self.node(value));
            } else {
                let is_open = |id: Id| self.has(self.node(id), Traits::MAY_BE_KNOWN);
                may_be_idle &= matches!(ir.op_of(value), Op::Phi | Op::Select) || ir.ids(ir.def(value)).any(is_open);
            }
        }
        self.facts(node).role = Role::Phi(self.template.phis.len() as u32);
        self.facts(node).traits |= Traits::REPLACEABLE;
        self.facts(node).traits.set(Traits::MAY_BE_KNOWN, may_be_known && may_be_idle);
        let (block, incoming) = (first + block.index() as BlockNumber, start..self.template.incoming.len());
        self.template.phis.push(Phi { node, block, incoming });
        self.needs.push((node, self.template.facts[node as usize].ty));
        self.bind(node, Bond::Alone);
        Some(())
    }

    fn add_site(&mut self, inst: Inst) {
        let Some(site) = self.site(inst) else { return };
        let operands = &site.operands[..site.count];
        let decides = |(at, &operand): (usize, &Node)| {
            self.has(operand, Traits::MAY_BE_KNOWN) && site.calculation.may_be_decided_by(at)
        };
        if operands.iter().all(|&operand| self.may_be_constant(operand)) || operands.iter().enumerate().any(decides) {
            self.facts(site.node).traits |= Traits::REPLACEABLE | Traits::MAY_BE_KNOWN;
            self.bind(site.node, Bond::Alone);
            self.template.sites.push(site);
        }
    }

    fn add_description(&mut self, node: Node, inst: Inst) {
        let (ir, mut operands) = (self.ir, Vec::new());
        for id in ir[inst].ty().map(Id::from).into_iter().chain(ir.ids(inst)) {
            if ir.function_of(ir.def(id)).is_some() {
                operands.push(self.node(id));
            } else {
                self.needs.push((node, self.node(id)));
            }
        }
        let described = DebugValue::at(ir, inst).filter(|_| ir.debug_op(inst) == Some(ShaderDebugInfo::DebugValue));
        let stand_in =
            described.and_then(|it| Some((self.node(it.value), *self.undefined.get(&ir.type_of(it.value))?)));
        self.template.descriptions.push(Description { node, operands, stand_in });
        self.bind(node, Bond::Alone);
    }

    /// A construct needs the branches right inside it, and every jump to its end or its next iteration.
    fn add_ending(&mut self, cfg: &Cfg, block: ir::Block, first: BlockNumber, plan: &mut Block) -> Option<()> {
        let (ir, label, place, node) = (self.ir, cfg.label(block), cfg.place(block), plan.ending);
        let last = ir.terminator(label);
        self.facts(node).role = Role::Ending(first + block.index() as BlockNumber);
        self.bind(node, Bond::Alone);
        if let Some(merge) = ir.merge_inst(label).map(|merge| self.node_at(merge)) {
            (merge + 1 == node).then_some(())?;
            plan.merge_inst = self.words_of(merge);
            self.bind(merge, Bond::Dropped);
        }
        if let Some(header) = place.construct.map(|header| self.ending(cfg, header)) {
            self.needs.push((node, header));
            self.needs.extend(place.merge.is_none().then_some((header, node)));
        }
        for to in cfg.successors(block).iter().filter(|&to| to > block) {
            let left = [cfg.place(to).merge_of, cfg.place(to).continue_of].into_iter().flatten();
            for header in left.filter(|&header| header < block) {
                self.needs.push((self.ending(cfg, header), node));
            }
        }
        plan.is_ending_needed |=
            cfg.owner(block).is_none() || !ir[last].op.is_branch() && ir[last].op != Op::Unreachable;
        match view::Choice::at(ir, last) {
            Some(choice) => plan.choice = Some(self.choice(choice, cfg, block, first)?),
            None => self.need_operands(node, last),
        }
        Some(())
    }

    fn choice(&self, choice: view::Choice, cfg: &Cfg, block: ir::Block, first: BlockNumber) -> Option<Choice> {
        let (ir, selector) = (self.ir, self.node(choice.selector));
        let target = |word: u32| Some(first + cfg.block(Label::from_word(word))?.index() as BlockNumber);
        let words = ir.words(choice.inst);
        if let (Op::BranchConditional, &[_, on_true, on_false, ..]) = (ir[choice.inst].op, words) {
            let (cases, default) = (vec![(1, target(on_true)?)], target(on_false)?);
            return Some(Choice { selector, cases, default, is_switch: false, can_lose_cases: true });
        }
        let scalar = ir.scalar(ir.type_of(choice.selector))?;
        let case = |words: &[u32]| {
            let (&label, literal) = words.split_last()?;
            Some((
                literal.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word)) & scalar.mask(),
                target(label)?,
            ))
        };
        let cases = words.get(2..)?.chunks(if scalar.width > 32 { 3 } else { 2 }).map(case).collect::<Option<_>>()?;
        // Only a case can be left for from inside a construct, or by a branch that has no merge instruction.
        let is_plain =
            |from: ir::Block| from == block || cfg.owner(from) == Some(block) && cfg.successors(from).len() == 1;
        let mut inner = cfg.successors(block).iter().filter(|&case| cfg.construct_blocks(block).contains(case));
        let can_lose_cases = inner.all(|case| cfg.predecessors(case).iter().filter(|&from| from < case).all(is_plain));
        Some(Choice { selector, cases, default: target(words[1])?, is_switch: true, can_lose_cases })
    }

    /// Each instruction needs the last marker of each kind in its block.
    fn add_markers(&mut self) {
        let (ir, mut in_force) = (self.ir, [ALWAYS; 3]);
        if !ir.has_locations() {
            return;
        }
        let kinds = |in_force: [Node; 3]| {
            Markers::all().iter().zip(in_force).filter(|&(_, marker)| marker != ALWAYS).map(|(kind, _)| kind).collect()
        };
        let mut first_markers: Option<Markers> = None;
        for node in 1..self.bonds.len() as Node {
            let inst = self.inst(node);
            if ir.is_in(inst, Section::Markers) {
                let kind = match ir.debug_op(inst) {
                    Some(ShaderDebugInfo::DebugScope | ShaderDebugInfo::DebugNoScope) => 0,
                    None => 1,
                    Some(_) => 2,
                };
                in_force[kind] = node;
                self.need_operands(node, inst);
                if let Some(extended) = view::Extended::at(ir, inst) {
                    self.template.marker_sets[kind] = [ir[inst].value_type().word(), extended.import.word()];
                    self.needs.push((ALWAYS, self.node(ir[inst].value_type())));
                }
                continue;
            }
            if self.bonds[node as usize] != Bond::Dropped && ir.attached_to(inst).is_none() && ir[inst].op != Op::Label
            {
                self.needs.extend(in_force.into_iter().filter(|&marker| marker != ALWAYS).map(|marker| (node, marker)));
            }
            if ir.block_of(inst).is_some() && !matches!(ir[inst].op, Op::Label | Op::Phi) {
                first_markers.get_or_insert(kinds(in_force));
            }
            if let Role::Ending(block) = self.template.facts[node as usize].role {
                let block = &mut self.template.blocks[block as usize];
                (block.first_markers, block.markers) = (first_markers.take().unwrap_or_default(), kinds(in_force));
            }
            if ir[inst].op.is_terminator() || ir[inst].op == Op::FunctionEnd {
                in_force = [ALWAYS; 3];
            }
        }
    }
}

fn has_effect(ir: &Ir, inst: Inst) -> bool {
    match effect(ir, inst) {
        Effect::Store | Effect::Opaque => true,
        Effect::Load => memory::of_access(ir, inst) == Memory::Volatile,
        Effect::Reads => memory::of_texels(ir, inst) == Memory::Volatile,
        _ => false,
    }
}
