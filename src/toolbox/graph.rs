//! Control flow as Graphviz text: a cluster for each function, and inside it one for each construct.

use crate::Result;
use crate::binary::{Lines, Module};
use crate::grammar::Op;
use crate::ir::view::BranchIf;
use crate::ir::{Block, Cfg, Func, Input, Ir, Label, Operand};
use crate::text::{Names, instruction_text};

/// Graphviz refuses a very long string, and nobody can read one.
const MOST_CHARACTERS: usize = 160;
/// Graphviz recurses over clusters. Constructs deeper than this get none.
const MOST_CLUSTERS: usize = 64;

/// What the box of a block shows.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Contents {
    /// Its name and its source line.
    #[default]
    Name,
    /// Its instructions too.
    Instructions,
}

struct Writer<'a> {
    module: &'a Module<'a>,
    names: Names,
    lines: Lines,
    contents: Contents,
    out: String,
}

/// The module need not be valid, so long as its branches lead to blocks.
pub fn graph(words: &[u32], contents: Contents) -> Result<String> {
    let (module, mut ir) = (Module::read(words)?, Ir::load(Module::read(words)?, Input::Unchecked)?);
    let out = "digraph {\ngraph [fontname=Helvetica, labeljust=l];\nnode [shape=box, fontname=Courier];\n\
               edge [fontname=Helvetica, fontsize=10];\n";
    let (names, lines) = (Names::new(&module), Lines::new(&module));
    let mut writer = Writer { module: &module, names, lines, contents, out: out.into() };
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        writer.blocks(&ir, func, &cfg);
        cfg.blocks().for_each(|block| writer.edges(&ir, &cfg, block));
    }
    Ok(writer.out + "}\n")
}

/// A string of Graphviz that shows one left-aligned line, whatever the text holds.
fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars().take(MOST_CHARACTERS) {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '&' => out += "&amp;",
            '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | ..='\u{1F}' | '\u{7F}'..='\u{9F}' => {
                out += &format!("\\\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out + if text.chars().nth(MOST_CHARACTERS).is_some() { "...\\l\"" } else { "\\l\"" }
}

impl Writer<'_> {
    fn blocks(&mut self, ir: &Ir, func: Func, cfg: &Cfg) {
        let id = ir.function_id(func);
        let title = ir.name(id).unwrap_or_else(|| id.to_string());
        self.out += &format!("subgraph cluster_function_{} {{\nlabel={};\n", id.word(), quoted(&title));
        // Where each open construct ends. Its blocks have one run of numbers.
        let mut ends: Vec<Block> = Vec::new();
        for block in cfg.blocks() {
            while ends.pop_if(|end| *end <= block).is_some() {
                self.out += "}\n";
            }
            let label = cfg.label(block);
            if cfg.place(block).merge.is_some() && ends.len() < MOST_CLUSTERS {
                let (kind, color) = match ir[ir.terminator(label)].op {
                    _ if cfg.is_loop_header(block) => ("loop", "royalblue"),
                    Op::Switch => ("switch", "darkorange"),
                    _ => ("if", "forestgreen"),
                };
                self.out +=
                    &format!("subgraph cluster_{} {{\nlabel={kind}; color={color}; style=rounded;\n", label.word());
                ends.push(cfg.construct_blocks(block).end);
            }
            let style = if cfg.is_reachable(block) { "" } else { ", style=dashed, fontcolor=gray40" };
            self.out += &format!("{} [label={}{style}];\n", label.word(), self.text_of(label));
        }
        self.out += &"}\n".repeat(ends.len() + 1);
    }

    fn text_of(&self, label: Label) -> String {
        let start = self.module.def(label.word()).map_or(0, |inst| inst.index as usize);
        let rest = &self.module.insts[start..];
        let insts = &rest[..rest.iter().position(|inst| inst.op.is_terminator()).map_or(1, |at| at + 1)];
        let mut title = self.names.display(label.word());
        if let Some((file, line)) = self.lines.first(self.module, start..start + insts.len()) {
            title += &format!("  {}:{line}", file.rsplit(['/', '\\']).next().unwrap_or_default());
        }
        let is_code =
            |op: Op| self.contents == Contents::Instructions && !matches!(op, Op::Label | Op::Line | Op::NoLine);
        let code = insts.iter().filter(|inst| is_code(inst.op) && self.module.shader_debug_op(inst).is_none());
        let lines = std::iter::once(title).chain(code.map(|inst| instruction_text(self.module, inst, &self.names)));
        lines.map(|line| quoted(&line)).collect::<Vec<String>>().join(" +\n  ")
    }

    fn edges(&mut self, ir: &Ir, cfg: &Cfg, block: Block) {
        let (label, place) = (cfg.label(block), cfg.place(block));
        let mut edge = |to: Label, attributes: &str| {
            self.out += &format!("{} -> {}{attributes};\n", label.word(), to.word());
        };
        let last = ir.terminator(label);
        if let Some(BranchIf { on_true, on_false, .. }) = BranchIf::at(ir, last) {
            edge(on_true, " [label=true]");
            edge(on_false, " [label=false]");
        } else if ir[last].op == Op::Switch {
            let cases = ir.words_from(last, 2);
            let width = (cases.len() / ir.successors(label).count().saturating_sub(1).max(1)).max(1);
            let values = cases.chunks(width).map(|case| {
                case[..case.len() - 1].iter().rev().fold(0u64, |value, &word| value << 32 | u64::from(word)).to_string()
            });
            for (to, value) in ir.successors(label).zip(std::iter::once("default".into()).chain(values)) {
                edge(to, &format!(" [label=\"{value}\"]"));
            }
        } else {
            ir.successors(label).for_each(|to| edge(to, ""));
        }
        place.merge.into_iter().for_each(|to| edge(cfg.label(to), " [style=dashed, color=gray50, label=merge]"));
        if let Some(to) = place.continue_target {
            edge(cfg.label(to), " [style=dotted, color=gray50, label=continue]");
        }
    }
}
