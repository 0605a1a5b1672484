//! `--convert-to-sampled-image`: an image, and the sampler at the same binding if there is one, become a sampled image.

use rustc_hash::FxHashMap;

use super::bindings::descriptors;
use crate::analysis::pointers::root;
use crate::analysis::pointers::{Slot, slot_of};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::{Decoration, Dim, Op};
use crate::ir::{Id, Inst, Ir};
use crate::passes::{Action, Run, action};

pub fn parse(argument: Option<&str>) -> Result<Action, String> {
    let number = |text: &str| text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).ok();
    let pair = |text: &str| text.split_once(':').and_then(|(set, binding)| number(set).zip(number(binding)));
    let slots: Option<Vec<Slot>> = argument.and_then(|text| text.split_whitespace().map(pair).collect());
    let slots = slots.ok_or("it must be pairs of a set and a binding, such as 0:1 2:3")?;
    action(move |ir, run| combine(ir, run, &slots))
}

fn combine(ir: &mut Ir, run: &mut Run, slots: &[Slot]) -> Result<()> {
    let (mut found, mut chosen) = (FxHashMap::<(Slot, Op), Id>::default(), Vec::new());
    for (id, slot) in descriptors(ir).filter(|(_, slot)| slots.contains(slot)) {
        let kind = ir.op_of(ir.pointee(ir.type_of(id)));
        if matches!(kind, Op::TypeImage | Op::TypeSampler) {
            if let Some(other) = found.insert((slot, kind), id) {
                return Err(run.error(format!("{} and {} have one binding", ir.describe(other), ir.describe(id))));
            }
            chosen.push((kind == Op::TypeImage, id, slot));
        } else if kind != Op::TypeSampledImage {
            run.warn(format!("{} is left alone, as it is neither one image nor one sampler", ir.describe(id)));
        }
    }
    let uses = Uses::new(ir);
    // Samplers first, as they are only checked.
    chosen.sort_unstable();
    for (is_image, id, slot) in chosen {
        let outcome = match found.get(&(slot, Op::TypeImage)) {
            Some(_) if is_image => convert_image(ir, &uses, id),
            Some(&image) => check_sampler(ir, &uses, id, image),
            None => Err("no image has its binding"),
        };
        outcome.map_err(|why| run.error(format!("{} cannot be converted: {why}", ir.describe(id))))?;
    }
    Ok(())
}

/// The loads of a variable, each with the instructions that use it, through any copies.
fn loads(ir: &Ir, uses: &Uses, variable: Id) -> Result<Vec<(Inst, Vec<Inst>)>, &'static str> {
    let users = |id: Id| uses.of(id).filter(|&user| !ir.only_describes(user));
    let with_users = |load: Inst| {
        let (mut work, mut found) = (vec![load], Vec::new());
        while let Some(inst) = work.pop() {
            users(ir[inst].result).for_each(|u| if ir[u].op == Op::CopyObject { work.push(u) } else { found.push(u) });
        }
        (load, found)
    };
    let checked = |user: Inst| (ir[user].op == Op::Load).then(|| with_users(user));
    users(variable).map(checked).collect::<Option<_>>().ok_or("it is used other than by loads; inline functions first")
}

/// The pointer that a value was loaded through; 0 if it was not.
fn source(ir: &Ir, value: Id) -> Id {
    let value = root(ir, value);
    if ir.op_of(value) == Op::Load { ir.arg_of(value, 0) } else { 0 }
}

fn check_sampler(ir: &Ir, uses: &Uses, sampler: Id, image: Id) -> Result<(), &'static str> {
    let samples_other = |&user: &Inst| ir[user].op == Op::SampledImage && source(ir, ir.arg(user, 0)) != image;
    let is_shared = loads(ir, uses, sampler)?.iter().any(|(_, users)| users.iter().any(samples_other));
    if is_shared { Err("it also samples an image at another binding") } else { Ok(()) }
}

fn convert_image(ir: &mut Ir, uses: &Uses, variable: Id) -> Result<(), &'static str> {
    let image = ir.pointee(ir.type_of(variable));
    let is_storage = ir.arg_of(image, 5) == 2;
    if is_storage || ir.arg_of(image, 1) == Dim::Buffer && ir.is_at_least(6) {
        return Err("it is not an image that can be sampled");
    }
    let loads = loads(ir, uses, variable)?;
    let sampled = ir.intern(Op::TypeSampledImage, 0, &[image]);
    let pointer = ir.pointer_type(ir.arg_of(variable, 0), sampled);
    ir.set_type(ir.def(variable), pointer);
    for (load, users) in loads {
        let (value, mut bare) = (ir[load].result, None);
        ir.set_type(load, sampled);
        for user in users {
            let is_own =
                ir[user].op == Op::SampledImage && slot_of(ir, source(ir, ir.arg(user, 1))) == slot_of(ir, variable);
            // Its type may differ in depth, which matters to an instruction that passes the type on.
            let shows_type = |next: Inst| matches!(ir[next].op, Op::CopyObject | Op::Image);
            if is_own && (ir[user].ty == sampled || !uses.of(ir[user].result).any(shows_type)) {
                ir.replace(ir[user].result, value);
            }
        }
        let remaining: Vec<Inst> = uses.of(value).filter(|&user| ir.is_placed(user) && !ir.is_debug(user)).collect();
        let must_be_loaded = [Decoration::WeightTextureQCOM, Decoration::BlockMatchTextureQCOM];
        if remaining.iter().any(|&user| ir[user].op == Op::SampledImage)
            && must_be_loaded.into_iter().any(|decoration| ir.has_decoration(variable, decoration))
        {
            return Err("it is an image-processing texture that a sampler at another binding samples");
        }
        for user in remaining {
            let bare = *bare.get_or_insert_with(|| {
                let inst = ir.insert_after(load, Op::Image, image, &[value]);
                ir.copy_decorations(value, ir[inst].result, |decoration| decoration == Decoration::NonUniform);
                ir[inst].result
            });
            // An operand that only now reads as `value` was a sampled image already.
            for at in 0..ir.arg_count(user) {
                if ir.arg_kinds(user)[at].is_id() && ir.args(user)[at] == value {
                    ir.set_arg(user, at, bare);
                }
            }
        }
    }
    Ok(())
}
