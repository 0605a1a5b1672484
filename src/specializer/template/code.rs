//! Records the functions: their blocks, what has an effect, and what may fold.

use super::build::{Bond, Builder};
use super::repeats::Repeated;
use super::{ALWAYS, Block, BlockNumber, Choice, Description, Function, Node, Phi, Role, Template, Traits};
use crate::analysis::effects::{Effect, effect};
use crate::analysis::memory::{self, Memory};
use crate::grammar::Op;
use crate::ir::view::{self, DebugValue};
use crate::ir::{self, Cfg, Func, Id, Inst, Ir, Label, Operand, Section, ShaderDebugInfo};
use crate::support::tables::Key;

impl Builder<'_> {
    pub fn add_function(&mut self, func: Func, cfg: &Cfg, tangled: &[Label]) -> Option<()> {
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
}

fn has_effect(ir: &Ir, inst: Inst) -> bool {
    match effect(ir, inst) {
        Effect::Store | Effect::Opaque => true,
        Effect::Load => memory::of_access(ir, inst) == Memory::Volatile,
        Effect::Reads => memory::of_texels(ir, inst) == Memory::Volatile,
        _ => false,
    }
}
