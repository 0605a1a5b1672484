//! Records the preamble and the globals, among them the constants that specialization decides.

use super::build::{Bond, Builder};
use super::{ALWAYS, Node, OpenConstant, Role, Source, Traits};
use crate::grammar::Op;
use crate::ir::view::ForwardPointer;
use crate::ir::{Decoration, Inst, Section, must_be_unique};
use crate::passes::Keep;
use crate::passes::dead::globals::is_root;
use crate::passes::values::fold::Numbers;

const KEEP: Keep = Keep { bindings: true, spec_constants: false, interface: true, outputs: true };

impl Builder<'_> {
    pub fn add_globals(&mut self) -> Option<()> {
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
}
