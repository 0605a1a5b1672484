//! Lines and columns in debug info must lie within the text of their source, where it is given.

use rustc_hash::FxHashMap;

use super::super::prelude::*;
use crate::binary::string_bytes;
use crate::grammar::ShaderDebugInfo::{DebugSource, DebugSourceContinued};

/// From each `DebugSource` that has text to the length in bytes of each of its lines.
pub type SourceLines = FxHashMap<Id, Vec<u32>>;

fn measure(v: &Validator) -> SourceLines {
    let (mut sources, mut source) = (SourceLines::default(), 0);
    for inst in v.insts.iter().take_while(|inst| inst.op != Op::Function) {
        let text = match v.ext_inst(inst) {
            Some((ExtSet::ShaderDebugInfo | ExtSet::ClDebugInfo, DebugSource)) => {
                source = inst.result;
                v.arg(inst, 3)
            }
            Some((ExtSet::ShaderDebugInfo, DebugSourceContinued)) => v.arg(inst, 2),
            _ => continue,
        };
        if v.op_of(text) == Op::String {
            let lines = sources.entry(source).or_default();
            let mut length = lines.pop().unwrap_or(0);
            for byte in string_bytes(v.def_args(text)) {
                length += 1;
                if byte == b'\n' {
                    lines.push(std::mem::take(&mut length) - 1);
                }
            }
            lines.push(length);
        }
    }
    // A line break at the very end starts no line.
    sources.retain(|_, lines| {
        lines.pop_if(|length| *length == 0);
        !lines.is_empty()
    });
    sources
}

/// Line 0 stands for no place. A column may be one past the end of its line.
pub fn check_place(s: &Site, source: Id, line: u32, column: u32) -> Result<()> {
    let sources = s.v.rare().instructions.source_lines.get_or_init(|| measure(s.v));
    let Some(lines) = sources.get(&source).filter(|_| line != 0) else { return Ok(()) };
    rule!(s, line as usize <= lines.len(), "names line {line}, but the text of %{source} has {} lines", lines.len());
    let length = lines[line as usize - 1];
    rule!(s, column <= length + 1, "names column {column} of line {line}, which has {length} characters");
    Ok(())
}

pub fn check_range(s: &Site) -> Result<()> {
    let [first_line, last_line, first_column, last_column] = [1, 2, 3, 4].map(|n| s.v.const_u32(s.arg(n)).unwrap_or(0));
    rule!(s, first_line != 0, "lines count from 1, but 'Line Start' is 0");
    rule!(
        s,
        (first_line, first_column) <= (last_line, last_column),
        "the range ends at {last_line}:{last_column}, before its start at {first_line}:{first_column}"
    );
    check_place(s, s.arg(0), last_line, last_column)?;
    check_place(s, s.arg(0), first_line, first_column)
}
