//! Finds valid code that works on some GPUs alone.
//!
//! It looks at an optimized copy, in which calls are inlined and locals are values. Each instruction of the copy has its
//! number in the input for a line, so that a finding names what the user has.

mod divergence;
mod sources;

use std::collections::BTreeMap;

use crate::analysis::memory::{self, Path};
use crate::binary::{HEADER_WORDS, Lines, Module};
use crate::grammar::{Class, Op};
use crate::ir::view::{Line, Load};
use crate::ir::{Block, Cfg, Input, Inst, Ir, Marks, Operand, StorageClass, Value};
use crate::text::Names;
use crate::validate::validate_leniently;
use crate::{Optimizer, OptimizerOptions, Result, TargetEnv};
use divergence::{Cause, Divergence};
use sources::{Group, group_of_barrier};

/// One likely fault.
pub struct Finding {
    /// `derivative`, `descriptor-index` or `barrier`.
    pub rule: &'static str,
    /// From 1.
    pub instruction: usize,
    /// The file and the line, if the module gives them.
    pub source: Option<(String, u32)>,
    /// What is wrong, and why.
    pub text: String,
}

/// In the order of the module, which must be valid.
pub fn lint(words: &[u32], env: TargetEnv, options: &OptimizerOptions) -> Result<Vec<Finding>> {
    validate_leniently(words, env, &options.validator)?;
    let (input, mut optimizer) = (Module::read(words)?, Optimizer::new(env));
    for flag in ["--strip-nonsemantic", "--remove-dont-inline", "-O", "--skip-step=flatten,unroll"] {
        optimizer.add_flag(flag)?;
    }
    let options = OptimizerOptions { validate: false, max_id_bound: u32::MAX, ..options.clone() };
    let optimized = optimizer.run(&with_numbers_for_lines(&input), &options)?;
    let mut ir = Ir::load(Module::read(&optimized)?, Input::Unchecked)?;
    let mut report =
        Report { names: Names::new(&input), lines: Lines::new(&input), input: &input, findings: BTreeMap::new() };
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        report.check(&ir, &cfg);
    }
    Ok(report.findings.into_values().collect())
}

fn with_numbers_for_lines(module: &Module) -> Vec<u32> {
    let (mut words, file) = (module.words[..HEADER_WORDS].to_vec(), module.header.bound);
    words[3] += 1;
    let first_word = |op: Op, length: u32| length << 16 | u32::from(op.info().code);
    let (mut has_file, mut is_in_block, mut previous) = (false, false, Op::Nop);
    for inst in module.insts.iter().filter(|inst| !matches!(inst.op, Op::Line | Op::NoLine)) {
        let is_before_strings = matches!(inst.op.info().class, Class::ModeSetting | Class::Extension);
        if !is_before_strings && !std::mem::replace(&mut has_file, true) {
            words.extend([first_word(Op::String, 3), file, 0]);
        }
        if is_in_block && !matches!(previous, Op::SelectionMerge | Op::LoopMerge) {
            words.extend([first_word(Op::Line, 4), file, inst.index + 1, 0]);
        }
        words.extend(&module.words[inst.offset()..inst.arg_range().end]);
        (is_in_block, previous) = (inst.op == Op::Label || is_in_block && !inst.op.is_terminator(), inst.op);
    }
    words
}

fn takes_derivatives(op: Op) -> bool {
    op.info().class == Class::Derivative || op == Op::ImageQueryLod || op.name().ends_with("ImplicitLod")
}

/// The pointers through which the instruction reaches a resource, each with the indexes that pick its descriptor.
fn descriptor_indexes(ir: &Ir, inst: Inst) -> Option<(Value, Vec<Value>)> {
    let accesses = matches!(ir[inst].op, Op::Load | Op::Store | Op::ArrayLength | Op::ImageTexelPointer)
        || ir[inst].op.info().class == Class::Atomic;
    let pointer: Value = ir.operand(inst, 0).filter(|_| accesses)?;
    let path = Path::of(ir, pointer);
    let levels = match ir.class_of(path.root).filter(|_| memory::slot_of(ir, path.root).is_some())? {
        StorageClass::UniformConstant => usize::MAX,
        _ => memory::descriptor_levels(ir, path.root),
    };
    // A front end may put the decoration on any of these, and drivers accept that.
    let loaded = Load::at(ir, inst).map(|load| load.result).filter(|&loaded| ir.is_handle(ir.type_of(loaded)));
    let mut bearers = std::iter::successors(Some(pointer), |&chain| memory::parent(ir, chain)).take(8).chain(loaded);
    let is_marked = |value: Value| ir.marks(value).intersects(Marks::NON_UNIFORM);
    let indexes = path.indexes().iter().take(levels).copied().filter(|&index| !is_marked(index));
    (!bearers.any(is_marked)).then(|| (path.root, indexes.collect()))
}

struct Report<'a> {
    input: &'a Module<'a>,
    names: Names,
    lines: Lines,
    /// By instruction and rule, as an inlined function has many copies.
    findings: BTreeMap<(usize, &'static str), Finding>,
}

impl Report<'_> {
    fn check(&mut self, ir: &Ir, cfg: &Cfg) {
        let mut analyses: [Option<Divergence>; 3] = [None, None, None];
        let code = |block: Block| ir.insts(cfg.label(block)).map(move |inst| (block, inst));
        let code = || cfg.blocks().filter(|&block| cfg.is_reachable(block)).flat_map(code);
        // The handles that become non-uniform only where they are combined.
        let marked_uses = code().filter(|&(_, inst)| {
            ir[inst].op == Op::SampledImage && ir.result_marks(inst).intersects(Marks::NON_UNIFORM)
        });
        let excused: rustc_hash::FxHashSet<Inst> =
            marked_uses.flat_map(|(_, inst)| ir.ids(inst).map(|id| ir.def(id))).collect();
        for (block, inst) in code() {
            let indexes =
                descriptor_indexes(ir, inst).filter(|(_, indexes)| !indexes.is_empty() && !excused.contains(&inst));
            let group = match takes_derivatives(ir[inst].op) {
                true => Some(Group::Quad),
                false => group_of_barrier(ir, inst).or(indexes.as_ref().map(|_| Group::Subgroup)),
            };
            let Some(group) = group else { continue };
            let found = &*analyses[group as usize].get_or_insert_with(|| Divergence::new(ir, cfg, group));
            let (rule, text) = match (indexes, found.of_block(block)) {
                (Some((array, indexes)), _) => {
                    let Some(origin) = indexes.iter().find_map(|&index| found.of_value(index, block)) else { continue };
                    let (array, origin) = (self.names.display(array.word()), self.origin(ir, origin));
                    (
                        "descriptor-index",
                        format!(
                            "the index into {array} is not NonUniform, and may differ between invocations: it depends on {origin}"
                        ),
                    )
                }
                (None, Some(cause)) if group == Group::Quad => (
                    "derivative",
                    format!(
                        "this takes a derivative where only some pixels of a quad may run: {}",
                        self.reason(ir, cause)
                    ),
                ),
                (None, Some(cause)) => (
                    "barrier",
                    format!("only some invocations of a workgroup may reach this barrier: {}", self.reason(ir, cause)),
                ),
                (None, None) => continue,
            };
            let instruction = self.number(ir, inst).unwrap_or(0);
            let source = self.source(instruction);
            self.findings.entry((instruction, rule)).or_insert(Finding { rule, instruction, source, text });
        }
    }

    /// The number in the input of the instruction, or of the nearest before it in its block that has one.
    fn number(&self, ir: &Ir, inst: Inst) -> Option<usize> {
        let mut earlier =
            std::iter::successors(Some(inst), |&inst| Some(ir.prev(inst)).filter(|&inst| ir[inst].op != Op::Label));
        let number = earlier.find_map(|inst| Line::at(ir, ir.location(inst).line?))?.line as usize;
        // A branch shares the line of its merge instruction.
        Some(number + usize::from(matches!(self.input.insts.get(number - 1)?.op, Op::SelectionMerge | Op::LoopMerge)))
    }

    fn source(&self, number: usize) -> Option<(String, u32)> {
        self.lines.first(self.input, number.checked_sub(1)?..number)
    }

    fn place(&self, ir: &Ir, inst: Inst) -> String {
        match self.number(ir, inst).map(|number| (number, self.source(number))) {
            Some((_, Some((file, line)))) => format!(" at {file}:{line}"),
            Some((number, None)) => format!(" at instruction {number}"),
            None => String::new(),
        }
    }

    fn origin(&self, ir: &Ir, origin: Inst) -> String {
        match ir[origin].op.is_variable() {
            true => self.names.display(ir[origin].id().word()),
            false => format!("the {}{}", ir[origin].op, self.place(ir, origin)),
        }
    }

    fn reason(&self, ir: &Ir, Cause { branch, origin }: Cause) -> String {
        format!("the branch{} depends on {}", self.place(ir, branch), self.origin(ir, origin))
    }
}
