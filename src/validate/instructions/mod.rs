//! Rules on the operands of computing instructions, one file for each family.
//!
//! What is regular is a table of signatures in the words of [`want`]. The rest is stated with [`site::rule`].

// Patterns use the specification's own names.
#![allow(non_upper_case_globals)]

mod arithmetic;
mod atomic;
mod composite;
mod conversion;
mod cooperative;
mod dot_product;
mod extended;
mod graph;
mod group;
mod image;
mod logical;
mod pipe;
mod ray;
mod site;
mod stage;
mod synchronization;
mod tensor;
mod want;

use std::cell::OnceCell;

use super::prelude::*;
use crate::grammar::Class;
use site::Site;

mod prelude {
    pub(super) use super::site::{Signature, Site, rule, sig};
    pub(super) use super::want::*;
    pub(super) use crate::ErrorKind;
    pub(super) use crate::validate::prelude::*;
}

/// Facts about the whole module that few modules need, each worked out on first use.
#[derive(Default)]
pub struct Facts {
    misused_sampled_images: OnceCell<image::Misuses>,
    source_lines: OnceCell<extended::SourceLines>,
    /// The places of each `OpGraphARM` and `OpGraphEndARM`.
    graph_bounds: OnceCell<Vec<u32>>,
}

/// Opcodes from here on belong to extensions, whose classes in the grammar do not follow the families.
pub const FIRST_EXTENSION_OPCODE: u16 = 4096;

const FAMILIES: [fn(&Site) -> Result<()>; 14] = [
    arithmetic::check,
    atomic::check,
    composite::check,
    conversion::check,
    cooperative::check,
    dot_product::check,
    extended::check,
    graph::check,
    group::check,
    image::check,
    ray::check,
    stage::check,
    synchronization::check,
    tensor::check,
];

#[inline]
pub fn check(v: &Validator, inst: &Inst) -> Result<()> {
    let family = match inst.op.class() {
        _ if inst.op.code() >= FIRST_EXTENSION_OPCODE.into() => {
            |s: &Site| FAMILIES.iter().try_for_each(|family| family(s))
        }
        Class::Arithmetic | Class::Bit | Class::Derivative => arithmetic::check,
        Class::Atomic => atomic::check,
        Class::Barrier => synchronization::check,
        Class::Composite => composite::check,
        Class::Conversion => conversion::check,
        Class::Extension => extended::check,
        Class::Group | Class::NonUniform => group::check,
        Class::Image => image::check,
        Class::Pipe => pipe::check,
        Class::Primitive => stage::check,
        Class::RelationalAndLogical => logical::check,
        _ if matches!(inst.op, Op::TypeImage | Op::TypeSampledImage | Op::ImageTexelPointer) => image::check,
        _ => return Ok(()),
    };
    family(&Site::new(v, inst))
}

#[inline]
pub fn check_module(v: &Validator) -> Result<()> {
    if v.has(Capability::GraphARM) { graph::check_module(v) } else { Ok(()) }
}

/// Checks the memory scope `id` among the memory operands of `inst`.
pub fn check_memory_scope(v: &Validator, inst: &Inst, id: Id) -> Result<()> {
    synchronization::memory_scope(&Site::new(v, inst), id)
}

/// Checks the execution scope `id` of a decoration.
pub fn check_execution_scope(v: &Validator, inst: &Inst, id: Id) -> Result<()> {
    synchronization::execution_scope(&Site::new(v, inst), id)
}
