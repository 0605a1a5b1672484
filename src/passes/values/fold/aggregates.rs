//! Rules for extracts, inserts, constructs and copies of any composite. Those of vectors go on to `vectors`.

use super::site::{Site, Step, Term};
use super::{evaluate, extended, vectors};
use crate::grammar::ExecutionMode;
use crate::grammar::Op::*;
use crate::ir::{Id, Inst, Ir, Marks, Section};

/// A walk along a chain of inserts takes this many steps before it draws on the folder's fuel.
const FREE_STEPS: usize = 32;
/// A composite of up to this many parts is cheap to spell out again.
pub const FEW_PARTS: u32 = 16;

/// Whether a walk that has taken `steps` may take another.
fn may_go_on(s: &mut Site, steps: usize) -> bool {
    if steps >= FREE_STEPS {
        s.folder.fuel = s.folder.fuel.saturating_sub(1);
    }
    steps < FREE_STEPS || s.folder.fuel > 0
}

#[inline]
fn is_vector(ir: &Ir, ty: Id) -> bool {
    ir.op_of(ty) == TypeVector
}

/// Whether the constituents of a construct are its parts, one for one.
fn lists_parts(s: &Site, construct: Term) -> bool {
    s.ir.part_count(s.type_of(construct)) == Some(s.ir.arg_count(construct.def) as u32)
}

pub fn extract(s: &mut Site) -> Step {
    let [from] = s.operands(0)?;
    let is_traceable = matches!(
        from.op,
        CompositeInsert
            | CompositeConstruct
            | VectorShuffle
            | CompositeExtract
            | CopyLogical
            | Transpose
            | ExtInst
            | Undef
            | SpecConstantComposite
    );
    if !is_traceable && !from.is_const() && s.ir.arg_count(s.inst) > 1 {
        return None;
    }
    s.with_words(|s, args| {
        args.extend_from_slice(s.ir.args(s.inst));
        let mut steps = 0;
        while args.len() > 1 && may_go_on(s, steps) && look_through(s, args).is_some() {
            steps += 1;
        }
        if args.len() == 1 { s.is(args[0]) } else { s.rewrite(CompositeExtract, args) }
    })
}

/// Moves a composite and a path into it, which `args` holds, one instruction back.
fn look_through(s: &mut Site, args: &mut Vec<u32>) -> Option<()> {
    let (from, path) = (s.term(args[0]), &args[1..]);
    let (source, consumed) = match from.op {
        _ if from.is_const() || from.op == Undef => (evaluate::extract(s.ir, from.id, path)?, path.len()),
        VectorShuffle | CompositeConstruct if is_vector(s.ir, s.type_of(from)) && path.len() == 1 => {
            match vectors::trace(s.ir, from.id, path[0]) {
                lane if lane.is_undefined() => (s.ir.undef(s.ty), 1),
                lane if lane.scalar != 0 => (lane.scalar, 1),
                lane if lane.vector == from.id => return None,
                lane => {
                    args[1] = lane.index;
                    (lane.vector, 0)
                }
            }
        }
        SpecConstantComposite if is_workgroup_size(s.ir, from, s.ir.arg(from.def, path[0] as usize)) => return None,
        CompositeConstruct | SpecConstantComposite if lists_parts(s, from) => (s.ir.arg(from.def, path[0] as usize), 1),
        CompositeInsert => match s.ir.args_from(from.def, 2) {
            written if path.starts_with(written) => (s.ir.arg(from.def, 0), written.len()),
            written if written.starts_with(path) => return None,
            _ => (s.ir.arg(from.def, 1), 0),
        },
        // A vector that is at hand serves shuffles better than a longer path does.
        CompositeExtract if !is_vector(s.ir, s.type_of(from)) || s.is_used_once(from) => {
            let outer = Some(s.ir.args_from(from.def, 1)).filter(|outer| outer.len() + path.len() <= FREE_STEPS)?;
            args.splice(1..1, outer.iter().copied());
            (s.ir.arg(from.def, 0), 0)
        }
        CopyLogical if s.ir.type_at(s.ir.type_of(s.ir.arg(from.def, 0)), path) == s.ty => (s.ir.arg(from.def, 0), 0),
        Transpose if path.len() == 2 => {
            args.swap(1, 2);
            (s.ir.arg(from.def, 0), 0)
        }
        ExtInst => (extended::mixed_lane(s, from, path[0])?.id, 0),
        _ => return None,
    };
    if source == 0 {
        return None;
    }
    args.drain(..consumed);
    args[0] = source;
    Some(())
}

/// Whether `part` of a composite is a specialization constant that sizes the workgroup. SPIRV-Cross declares no such
/// constant, and can spell it only as a lane of `gl_WorkGroupSize`.
fn is_workgroup_size(ir: &Ir, composite: Term, part: Id) -> bool {
    let names_it = |mode: Inst| ir.arg(mode, 1) == ExecutionMode::LocalSizeId && ir.arg_ids(mode).any(|id| id == part);
    !ir.is_const(part)
        && (ir.marks(composite.id).any(Marks::BUILT_IN) || ir.section(Section::ExecutionModes).any(names_it))
}

pub fn insert(s: &mut Site) -> Step {
    let [object, base] = s.operands(0)?;
    let path = s.ir.args_from(s.inst, 2);
    let is_put_back =
        object.op == CompositeExtract && s.ir.arg(object.def, 0) == base.id && s.ir.args_from(object.def, 1) == path;
    match base.op {
        _ if path.is_empty() => s.is(object.id),
        _ if is_put_back || object.op == Undef => s.is(base.id),
        CompositeInsert if s.ir.args_from(base.def, 2).starts_with(path) => s.with_words(|s, args| {
            args.extend_from_slice(s.ir.args(s.inst));
            args[1] = s.ir.arg(base.def, 1);
            s.rewrite(CompositeInsert, args)
        }),
        _ if is_vector(s.ir, s.ty) => vectors::insert(s),
        _ if object.is_const()
            && base.is_const()
            && let done @ Some(_) = s.evaluated() =>
        {
            done
        }
        _ => s.with_words(|s, parts| complete(s, base, parts)),
    }
}

/// A chain of inserts that gives every part of one composite is a construct of it.
fn complete(s: &mut Site, mut base: Term, parts: &mut Vec<Id>) -> Step {
    let (&last, prefix) = s.ir.args_from(s.inst, 2).split_last()?;
    let (ty, depth) = (s.ir.type_at(s.ty, prefix), prefix.len());
    let count = s.ir.part_count(ty).filter(|&count| last < count)?;
    // A long chain is looked at from its likely end only, which keeps the work linear.
    if count > FEW_PARTS {
        s.folder.fuel = s.folder.fuel.checked_sub(count as usize).filter(|_| last == count - 1 && count < 0xFFF0)?;
    } else if count > 1 && !matches!(base.op, CompositeInsert | CompositeConstruct) {
        return None;
    }
    parts.resize(count as usize, 0);
    parts[last as usize] = s.ir.arg(s.inst, 0);
    let (mut missing, mut steps) = (count - 1, 0);
    while missing > 0 && base.op == CompositeInsert && may_go_on(s, steps) {
        let (&index, _) =
            s.ir.args_from(base.def, 2).split_last().filter(|(_, rest)| *rest == &s.ir.args(s.inst)[2..2 + depth])?;
        let part = parts.get_mut(index as usize)?;
        if *part == 0 {
            (*part, missing) = (s.ir.arg(base.def, 0), missing - 1);
        }
        (base, steps) = (s.term(s.ir.arg(base.def, 1)), steps + 1);
    }
    for (part, at) in parts.iter_mut().zip(0..).filter(|(part, _)| **part == 0) {
        *part = match base.op {
            _ if depth > 0 || count > FEW_PARTS => return None,
            CompositeConstruct if lists_parts(s, base) => s.ir.arg(base.def, at as usize),
            ConstantComposite => s.ir.const_part(base.id, at)?,
            _ => return None,
        };
    }
    if depth == 0 {
        return s.rewrite(CompositeConstruct, parts);
    }
    if count == 1 {
        return None;
    }
    let whole = s.folder.evaluate(s.ir, CompositeConstruct, ty, parts);
    let whole = whole.unwrap_or_else(|| s.emit(CompositeConstruct, ty, parts).id);
    parts.clear();
    parts.extend([whole, base.id]);
    parts.extend_from_slice(&s.ir.args(s.inst)[2..2 + depth]);
    s.rewrite(CompositeInsert, parts)
}

pub fn construct(s: &mut Site) -> Step {
    if s.ir.is_continued(s.inst) {
        return None;
    }
    if is_vector(s.ir, s.ty) {
        return vectors::construct(s).or_else(|| reassemble(s)).or_else(|| from_inner_vector(s));
    }
    let args = s.ir.args(s.inst);
    if !args.is_empty() && args.iter().all(|&id| s.ir.op_of(id) == Undef) {
        let undefined = s.ir.undef(s.ty);
        return s.is(undefined);
    }
    s.evaluated().or_else(|| reassemble(s))
}

/// The composite, and the path into it, from whose part `at` the value was extracted.
#[inline]
fn origin(ir: &Ir, id: Id, at: u32) -> Option<(Id, &[u32])> {
    let def = ir.def(id);
    match ir.args(def) {
        &[from, ref prefix @ .., last] if ir[def].op == CompositeExtract && last == at => {
            Some((ir.resolve(from), prefix))
        }
        _ => None,
    }
}

/// A construct whose parts mostly come, in place, from one composite of its type.
fn reassemble(s: &mut Site) -> Step {
    let ir = &*s.ir;
    let origins = || ir.args(s.inst).iter().zip(0..).map(|(&id, at)| origin(ir, id, at));
    let (source, prefix) = origins().flatten().find(|&(from, prefix)| ir.type_at(ir.type_of(from), prefix) == s.ty)?;
    let count = ir.part_count(s.ty).filter(|&count| count as usize == ir.arg_count(s.inst))? as usize;
    let changed = origins().filter(|&origin| origin != Some((source, prefix))).count();
    let added = (changed + usize::from(!prefix.is_empty())).saturating_sub(1);
    if added > 0 && count - changed <= 2 * added {
        return None;
    }
    let changes: Vec<[u32; 2]> = (origins().zip(0..).filter(|&(origin, _)| origin != Some((source, prefix))))
        .map(|(_, at)| [ir.arg(s.inst, at as usize), at])
        .collect();
    if prefix.is_empty() && changes.is_empty() {
        return s.is(source);
    }
    let path = [&[source], prefix].concat();
    let Some((&[part, at], earlier)) = changes.split_last() else { return s.rewrite(CompositeExtract, &path) };
    let mut base = if path.len() == 1 { source } else { s.emit(CompositeExtract, s.ty, &path).id };
    for &[part, at] in earlier {
        base = s.emit(CompositeInsert, s.ty, &[part, base, at]).id;
    }
    s.rewrite(CompositeInsert, &[part, base, at])
}

/// Three or more lanes of one vector inside an aggregate are a shuffle of that vector.
fn from_inner_vector(s: &mut Site) -> Step {
    let ir = &*s.ir;
    let place = |id: Id| ir.args(ir.def(id)).split_last().filter(|_| ir.op_of(id) == CompositeExtract);
    let (_, path) = place(ir.arg(s.inst, 0)).filter(|(_, path)| path.len() > 1 && ir.arg_count(s.inst) > 2)?;
    let ty = ir.type_at(ir.type_of(ir.resolve(path[0])), &path[1..]);
    if !is_vector(ir, ty) || !ir.arg_ids(s.inst).all(|id| place(id).is_some_and(|(_, other)| other == path)) {
        return None;
    }
    let picks: Vec<u32> = ir.arg_ids(s.inst).filter_map(place).map(|(&lane, _)| lane).collect();
    let path = [&[ir.resolve(path[0])], &path[1..]].concat();
    let vector = s.emit(CompositeExtract, ty, &path).id;
    s.rewrite(VectorShuffle, &[&[vector, vector], &picks[..]].concat())
}

pub fn copy(s: &mut Site) -> Step {
    let [x] = s.operands(0)?;
    match x.op {
        _ if s.type_of(x) == s.ty => s.is(x.id),
        _ if s.op != CopyLogical => None,
        CopyLogical => s.of(x, CopyLogical).and_then(|[z]| s.is(z.id).or_else(|| s.to(CopyLogical, [z]))),
        Undef | ConstantNull => {
            let same = s.ir.intern(x.op, s.ty, &[]);
            s.is(same)
        }
        CompositeConstruct | ConstantComposite if lists_parts(s, x) => s.with_words(|s, parts| {
            parts.extend(s.ir.arg_ids(x.def));
            let fits = parts.iter().zip(0..).all(|(&id, at)| s.ir.type_of(id) == s.ir.part_type(s.ty, at));
            if fits && parts.len() <= FEW_PARTS as usize { s.rewrite(CompositeConstruct, parts) } else { None }
        }),
        _ => None,
    }
}
