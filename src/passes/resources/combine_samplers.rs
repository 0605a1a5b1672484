//! `--convert-to-sampled-image`: an image, and the sampler at the same binding if there is one, become a sampled image.

use rustc_hash::FxHashMap;

use super::bindings::descriptors;
use crate::analysis::memory::{root, slot_of};
use crate::analysis::uses::Uses;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, ImageType, Load, SampledImage};
use crate::ir::{Builder, Decoration, DescriptorSlot, Dim, Field, Id, Inst, Ir, Operand, Value};
use crate::passes::{Action, Run, action};

pub fn parse(argument: Option<&str>) -> Result<Action, String> {
    let number = |text: &str| text.strip_prefix("0x").map_or(text.parse(), |hex| u32::from_str_radix(hex, 16)).ok();
    let pair = |text: &str| text.split_once(':').and_then(|(set, binding)| number(set).zip(number(binding)));
    let slots: Option<Vec<DescriptorSlot>> = argument.and_then(|text| text.split_whitespace().map(pair).collect());
    let slots = slots.ok_or("it must be pairs of a set and a binding, such as 0:1 2:3")?;
    action(move |ir, run| combine(ir, run, &slots))
}

fn combine(ir: &mut Ir, run: &mut Run, slots: &[DescriptorSlot]) -> Result<()> {
    let (mut found, mut chosen) = (FxHashMap::<(DescriptorSlot, Op), Value>::default(), Vec::new());
    for (id, slot) in descriptors(ir).filter(|(_, slot)| slots.contains(slot)) {
        let kind = ir.pointee_of(id).map(|ty| ir.op_of(ty));
        if let Some(kind @ (Op::TypeImage | Op::TypeSampler)) = kind {
            if let Some(other) = found.insert((slot, kind), id) {
                return Err(run.error(format!("{} and {} have one binding", ir.describe(other), ir.describe(id))));
            }
            chosen.push((kind == Op::TypeImage, id, slot));
        } else if kind != Some(Op::TypeSampledImage) {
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
fn loads(ir: &Ir, uses: &Uses, variable: Value) -> Result<Vec<(Inst, Vec<Inst>)>, &'static str> {
    let users = |id: Id| uses.of(id).filter(|&user| !ir.only_describes(user));
    let with_users = |load: Inst| {
        let (mut work, mut found) = (vec![load], Vec::new());
        while let Some(inst) = work.pop() {
            users(ir[inst].id()).for_each(|u| if ir[u].op == Op::CopyObject { work.push(u) } else { found.push(u) });
        }
        (load, found)
    };
    let checked = |user: Inst| (ir[user].op == Op::Load).then(|| with_users(user));
    users(variable.into())
        .map(checked)
        .collect::<Option<_>>()
        .ok_or("it is used other than by loads; inline functions first")
}

/// The pointer that a value was loaded through, if it was loaded.
fn source(ir: &Ir, value: Value) -> Option<Value> {
    Load::of(ir, root(ir, value)).map(|load| load.pointer)
}

fn check_sampler(ir: &Ir, uses: &Uses, sampler: Value, image: Value) -> Result<(), &'static str> {
    let samples_other =
        |&user: &Inst| SampledImage::at(ir, user).is_some_and(|joined| source(ir, joined.image) != Some(image));
    let is_shared = loads(ir, uses, sampler)?.iter().any(|(_, users)| users.iter().any(samples_other));
    if is_shared { Err("it also samples an image at another binding") } else { Ok(()) }
}

fn convert_image(ir: &mut Ir, uses: &Uses, variable: Value) -> Result<(), &'static str> {
    const NOT_SAMPLED: &str = "it is not an image that can be sampled";
    /// The `sampled` operand of an image that is only read and written.
    const STORAGE: u32 = 2;
    let image = ir.pointee_of(variable).and_then(|ty| ImageType::of(ir, ty)).ok_or(NOT_SAMPLED)?;
    let class = AnyVariable::of(ir, variable).ok_or(NOT_SAMPLED)?.class;
    if image.sampled == STORAGE || image.dim == Dim::Buffer && ir.is_at_least(6) {
        return Err(NOT_SAMPLED);
    }
    let loads = loads(ir, uses, variable)?;
    let sampled = ir.intern_type(Op::TypeSampledImage, image.result);
    let pointer = ir.pointer_type(class, sampled);
    ir.set_type(ir.def(variable), pointer);
    for (load, users) in loads {
        let (value, mut bare) = (ir[load].value(), None);
        ir.set_type(load, sampled);
        for user in users {
            let Some(joined) = SampledImage::at(ir, user) else { continue };
            let is_own = source(ir, joined.sampler).and_then(|sampler| slot_of(ir, sampler)) == slot_of(ir, variable);
            // Its type may differ in depth, which matters to an instruction that passes the type on.
            let shows_type = |next: Inst| matches!(ir[next].op, Op::CopyObject | Op::Image);
            if is_own && (ir[user].value_type() == sampled || !uses.of(joined.result).any(shows_type)) {
                ir.replace(joined.result, value);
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
            let bare = *bare
                .get_or_insert_with(|| Builder::after(load).carrying(value).value(ir, Op::Image, image.result, value));
            // This reads the stored words. An operand that `value` has only just replaced wants the sampled image.
            for at in 0..ir.word_count(user) {
                if ir.kinds(user)[at].is_id() && ir.words(user)[at] == value.word() {
                    ir.set(user, Field::at(at), bare);
                }
            }
        }
    }
    Ok(())
}
