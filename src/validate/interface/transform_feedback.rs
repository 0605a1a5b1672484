//! Vulkan's rules on where transform feedback writes each output.

use Decoration::*;
use rustc_hash::FxHashMap;

use super::variables;
use crate::validate::prelude::*;

/// An output variable or a member of an output block, with the decorations that it has or inherits.
#[derive(Clone, Copy)]
struct Output<'v> {
    var: Variable<'v>,
    member: Option<u32>,
    ty: &'v Type,
    /// Only an output with an offset is captured.
    offset: Option<u32>,
    buffer: Option<u32>,
    stride: Option<u32>,
    stream: Option<u32>,
}

impl std::fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.member {
            Some(member) => write!(f, "member {member} of %{}", self.var.id),
            None => write!(f, "%{}", self.var.id),
        }
    }
}

#[inline(never)]
pub fn check(v: &Validator) -> Result<()> {
    if !v.has(Capability::TransformFeedback) {
        return Ok(());
    }
    let sizes = TypeTable::new(v, |ty, table| size(v, ty, table));
    let captures = |entry: &&EntryPoint| v.has_mode(entry.function, ExecutionMode::Xfb);
    for entry in v.entry_points.iter().filter(captures) {
        let mut vars: Vec<_> = variables(v, entry).filter(|var| var.storage == StorageClass::Output).collect();
        vars.sort_by_key(|var| var.inst.index);
        vars.dedup_by_key(|var| var.id);
        let outputs: Vec<_> = vars.iter().flat_map(|&var| outputs_of(v, var)).collect();
        for of_one in outputs.chunk_by(|a, b| a.var.id == b.var.id) {
            v.report(variable(v, of_one))?;
        }
        v.report(buffers(v, outputs, &sizes))?;
    }
    Ok(())
}

/// Captured values are packed tightly, but each 64-bit one is aligned.
fn size(v: &Validator, ty: &Type, table: &TypeTable<u64>) -> u64 {
    let align = |size: u64, ty: &Type| if ty.holds(Holds::BITS64) { size.saturating_add(7) & !7 } else { size };
    match ty.op {
        Op::TypeInt | Op::TypeFloat => (ty.width / 8).into(),
        Op::TypeStruct => {
            let append = |end, &member| align(end, v.ty(member)).saturating_add(table.get(member));
            align(v.members(ty.id).iter().fold(0, append), ty)
        }
        _ => table.get(ty.element).saturating_mul(ty.count.into()),
    }
}

fn outputs_of<'v>(v: &'v Validator, var: Variable<'v>) -> impl Iterator<Item = Output<'v>> {
    let own = |kind| v.decoration(var.id, kind).map(Decorated::value);
    let whole = Output {
        var,
        member: None,
        ty: var.data,
        offset: own(Offset),
        buffer: own(XfbBuffer),
        stride: own(XfbStride),
        stream: own(Stream),
    };
    let block = v.strip_arrays(var.data.id).id;
    let members = if whole.offset.is_none() { v.members(block) } else { &[] };
    let parts = (0..).zip(members).map(move |(member, &ty)| {
        let own = |kind| v.member_decoration(block, member, kind).map(Decorated::value);
        Output {
            var,
            member: Some(member),
            ty: v.ty(ty),
            offset: own(Offset),
            buffer: own(XfbBuffer).or(whole.buffer),
            stride: own(XfbStride).or(whole.stride),
            stream: own(Stream).or(whole.stream),
        }
    });
    members.is_empty().then_some(whole).into_iter().chain(parts)
}

/// Takes the outputs of one variable.
fn variable(v: &Validator, outputs: &[Output]) -> Result<()> {
    let captured = || outputs.iter().filter_map(|output| Some((output, output.offset?)));
    for (output, offset) in captured() {
        let (inst, ty) = (output.var.inst, output.ty);
        // Vulkan rules out 16 bits too, but glslang emits them for AMD's half-float extension.
        require!(
            v,
            inst,
            !ty.holds(Holds::INT8 | Holds::FLOAT8),
            InvalidData["Offset-04692"],
            "transform feedback cannot capture the 8-bit scalars in {output}"
        );
        let alignment = ty.largest_scalar();
        let vuid = if alignment == 8 { "Offset-04687" } else { "Offset-04691" };
        require!(
            v,
            inst,
            offset % alignment == 0,
            InvalidData[vuid],
            "{output} holds {}-bit values, so it must be captured at a multiple of {alignment}, not at offset {offset}",
            alignment * 8
        );
        require!(
            v,
            inst,
            output.buffer.is_some() && output.stride.is_some(),
            InvalidData["Offset-04716"],
            "{output} is captured at offset {offset}, so it needs an XfbBuffer and an XfbStride, its own or its block's"
        );
    }
    if let Some((wide, _)) = captured().find(|(output, _)| output.ty.holds(Holds::BITS64)) {
        let start = captured().map(|(_, offset)| offset).min().unwrap_or(0);
        require!(
            v,
            wide.var.inst,
            start % 8 == 0,
            InvalidData["Offset-04690"],
            "{wide} holds 64-bit values, so its block must start at a multiple of 8, not at offset {start}"
        );
        let stride = wide.stride.unwrap_or(0);
        require!(
            v,
            wide.var.inst,
            stride % 8 == 0,
            InvalidData["Offset-04689"],
            "{wide} holds 64-bit values, so each vertex must take a multiple of 8 bytes, but its XfbStride is {stride}"
        );
    }
    let mut in_buffers = outputs.iter().filter(|output| output.buffer.is_some());
    if let Some((first, other)) =
        in_buffers.next().and_then(|first| Some((first, in_buffers.find(|o| o.buffer != first.buffer)?)))
    {
        fail!(
            v,
            other.var.inst,
            InvalidData["XfbBuffer-04697"],
            "a block goes to one XfbBuffer, but {first} and {other} differ"
        );
    }
    Ok(())
}

fn buffers(v: &Validator, mut outputs: Vec<Output>, sizes: &TypeTable<u64>) -> Result<()> {
    outputs.retain(|output| output.offset.is_some() && output.buffer.is_some());
    outputs.sort_by_key(|output| output.offset);
    let mut last_in_buffer = FxHashMap::default();
    for output in &outputs {
        let (inst, buffer) = (output.var.inst, output.buffer.unwrap_or(0));
        let Some(last) = last_in_buffer.insert(buffer, output) else { continue };
        require!(
            v,
            inst,
            last.stride == output.stride,
            InvalidData["XfbBuffer-04693"],
            "{last} and {output} are both in XfbBuffer {buffer}, so they need the same XfbStride"
        );
        require!(
            v,
            inst,
            last.stream.unwrap_or(0) == output.stream.unwrap_or(0),
            InvalidData["Stream-04694"],
            "{last} and {output} are both in XfbBuffer {buffer}, so they need the same Stream"
        );
        let [start, offset] = [last, output].map(|output| u64::from(output.offset.unwrap_or(0)));
        let end = start.saturating_add(sizes.get(last.ty.id));
        require!(
            v,
            inst,
            offset >= end,
            InvalidData["XfbBuffer-04696"],
            "{output} is captured at offset {offset} of XfbBuffer {buffer}, but {last} takes the bytes up to {end}"
        );
    }
    Ok(())
}
