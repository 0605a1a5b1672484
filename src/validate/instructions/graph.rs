//! `SPV_ARM_graph`: graph types, constants, entry points, inputs and outputs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::prelude::*;
use crate::binary::{decode_string, string_len};
use crate::validate::report::verbatim;

const TENSOR: Want = typed(Op::TypeTensorARM);

pub fn check(s: &Site) -> Result<()> {
    match s.op {
        Op::TypeGraphARM => check_type(s),
        Op::GraphConstantARM => s.returns(&TENSOR),
        Op::GraphEntryPointARM => check_entry_point(s),
        Op::GraphARM => {
            s.returns(&typed(Op::TypeGraphARM))?;
            check_ports(s)
        }
        _ => Ok(()),
    }
}

/// Graph constants' numbers and graph entry points' names are unique.
#[cold]
pub fn check_module(v: &Validator) -> Result<()> {
    let (mut numbers, mut names) = (FxHashSet::default(), FxHashSet::default());
    let mut check_unique = |s: Site| {
        if s.op == Op::GraphConstantARM {
            rule!(s, numbers.insert(s.arg(0)), "an earlier graph constant has the number {} too", s.arg(0));
        } else if s.op == Op::GraphEntryPointARM {
            let name = &s.args[1..];
            rule!(
                s,
                names.insert(decode_string(name)),
                "an earlier graph entry point has the name '{}' too",
                verbatim(name)
            );
        }
        Ok(())
    };
    v.insts.iter().try_for_each(|inst| v.report(check_unique(Site::new(v, inst))))
}

/// The types of a graph type's inputs and of its outputs.
fn inputs_and_outputs<'a>(v: &Validator<'a>, ty: Id) -> (&'a [Id], &'a [Id]) {
    let (inputs, types) = v.def_args(ty).split_first().unwrap_or((&0, &[]));
    types.split_at(types.len().min(*inputs as usize))
}

fn check_type(s: &Site) -> Result<()> {
    let (inputs, types) = (s.arg(0) as usize, &s.args[1..]);
    rule!(s, types.len() > inputs, "{inputs} inputs and at least one output need more than {} types", types.len());
    for &id in types {
        let ty = s.v.ty(id);
        let holds = TENSOR.contains(if ty.is_array() { s.v.ty(ty.element) } else { ty });
        rule!(s, holds, "an input or output must be a tensor or an array of tensors, but one is %{id}");
    }
    Ok(())
}

fn check_entry_point(s: &Site) -> Result<()> {
    let (v, graph) = (s.v, s.arg(0));
    rule!(s, v.op_of(graph) == Op::GraphARM, "'Graph' must be an OpGraphARM, but %{graph} is an {}", v.op_of(graph));
    if s.ty(0).op != Op::TypeGraphARM {
        // The graph itself reports this.
        return Ok(());
    }
    let (inputs, outputs) = inputs_and_outputs(v, s.ty(0).id);
    let interface = &s.args[1 + string_len(&s.args[1..]).unwrap_or(0)..];
    let (listed, wanted) = (interface.len(), inputs.len() + outputs.len());
    rule!(s, listed == wanted, "lists {listed} variables, but the graph has {wanted} inputs and outputs");
    for (&id, &ty) in interface.iter().zip(inputs.iter().chain(outputs)) {
        let pointer = v.type_of(id);
        let holds = v.op_of(id) == Op::Variable && pointer.storage == StorageClass::UniformConstant;
        require!(
            v,
            v.def(id),
            holds,
            InvalidData,
            "%{id} is in a graph's interface, so it must be a UniformConstant variable"
        );
        rule!(s, pointer.element == ty, "%{id} holds a %{}, where the graph's type has a %{ty}", pointer.element);
    }
    Ok(())
}

/// Each input and output of a graph is named once as a whole, or once for each element.
fn check_ports(graph: &Site) -> Result<()> {
    let v = graph.v;
    let (inputs, outputs) = inputs_and_outputs(v, graph.result.id);
    let mut named: FxHashMap<(Op, u64), FxHashSet<Option<u64>>> = FxHashMap::default();
    let body = v.insts[graph.inst.index as usize + 1..].iter();
    for inst in body.take_while(|inst| !matches!(inst.op, Op::GraphEndARM | Op::GraphARM)) {
        let s = Site::new(v, inst);
        let (indexes, ports, value, vuid) = match inst.op {
            Op::GraphInputARM => (s.args, inputs, s.result, "OpGraphInputARM-09931"),
            Op::GraphSetOutputARM => (&s.args[1..], outputs, s.ty(0), "OpGraphSetOutputARM-09932"),
            _ => continue,
        };
        for &id in indexes {
            s.value("an index", id, &I32)?;
            rule!(
                s,
                !v.is_vulkan || v.op_of(id).is_constant(),
                [vuid],
                "in Vulkan, the index %{id} must be a constant"
            );
        }
        let Some(port) = v.const_u64(indexes[0]) else { continue };
        let element = indexes.get(1).map(|&id| v.const_u64(id));
        check_port(&s, ports, port, element, value)?;
        if element != Some(None) {
            let (elements, element) = (named.entry((inst.op, port)).or_default(), element.flatten());
            let is_new = !elements.contains(&None) && (element.is_some() || elements.is_empty());
            rule!(s, is_new && elements.insert(element), "an earlier instruction names the same part of index {port}");
        }
    }
    Ok(())
}

/// `element` is the element index if there is one, with its value if that is known.
fn check_port(s: &Site, ports: &[Id], port: u64, element: Option<Option<u64>>, value: &Type) -> Result<()> {
    rule!(s, port < ports.len() as u64, "the index is {port}, but the graph's type declares only {}", ports.len());
    let mut ty = s.v.ty(ports[port as usize]);
    if let Some(element) = element {
        rule!(s, ty.is_array(), "an element index needs an array, but index {port} is a %{}", ty.id);
        let element = element.unwrap_or(0);
        rule!(s, ty.count == 0 || element < ty.count.into(), "element {element} is past the end of %{}", ty.id);
        ty = s.v.ty(ty.element);
    }
    rule!(s, value.id == ty.id, "the value is a %{}, where the graph's type has a %{}", value.id, ty.id);
    Ok(())
}
