//! Rules for extracts, inserts, constructs and copies of any composite. Those of vectors go on to `vectors`.

use super::composites::{self, FEW_PARTS};
use super::parts::{constituent, extract_path, insert_path};
use super::site::{Site, Step, Term};
use super::vectors::Lane;
use super::{extended, vectors};
use crate::grammar::Op::*;
use crate::ir::view::{Construct, Extract, Insert, Mode, Unary};
use crate::ir::{ExecutionMode, Inst, Ir, Marks, Operand, Operands, Section, Type, Value};

/// A walk along a chain of inserts takes this many steps before it draws on the folder's fuel.
const FREE_STEPS: usize = 32;

/// Whether a walk that has taken `steps` may take another.
fn may_go_on(s: &mut Site, steps: usize) -> bool {
    if steps >= FREE_STEPS {
        s.folder.fuel = s.folder.fuel.saturating_sub(1);
    }
    steps < FREE_STEPS || s.folder.fuel > 0
}

#[inline]
fn is_vector(ir: &Ir, ty: Type) -> bool {
    ir.op_of(ty) == TypeVector
}

/// Whether the constituents of a construct are its parts, one for one.
fn lists_parts(s: &Site, construct: Term) -> bool {
    s.ir.part_count(s.type_of(construct)) == Some(s.ir.word_count(construct.def) as u32)
}

pub fn extract(s: &mut Site) -> Step {
    let [from] = s.operands()?;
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
    if !is_traceable && !from.is_const() && !extract_path(s.ir, s.inst).is_empty() {
        return None;
    }
    s.with_words(|s, path| {
        path.extend_from_slice(extract_path(s.ir, s.inst));
        let (mut composite, mut steps) = (from.id, 0);
        while !path.is_empty()
            && may_go_on(s, steps)
            && let Some(source) = look_through(s, composite, path)
        {
            (composite, steps) = (source, steps + 1);
        }
        if path.is_empty() { s.is(composite) } else { s.rewrite(CompositeExtract, (composite, &*path)) }
    })
}

/// The value, one instruction back, that holds what `path` leads to in `composite`. The path becomes one into that.
fn look_through(s: &mut Site, composite: Value, path: &mut Vec<u32>) -> Option<Value> {
    let (from, first) = (s.term(composite), *path.first()?);
    let (source, consumed) = match from.op {
        _ if from.is_const() || from.op == Undef => (composites::extract(s.ir, from.id, path)?, path.len()),
        VectorShuffle | CompositeConstruct if is_vector(s.ir, s.type_of(from)) && path.len() == 1 => {
            match vectors::trace(s.ir, from.id, first) {
                Lane { scalar: Some(scalar), .. } => (scalar, 1),
                Lane { vector: None, .. } => (s.ir.undef(s.ty()), 1),
                Lane { vector: Some(vector), .. } if vector == from.id => return None,
                Lane { vector: Some(vector), index, .. } => {
                    path[0] = index;
                    (vector, 0)
                }
            }
        }
        SpecConstantComposite if is_workgroup_size(s.ir, from, constituent(s.ir, from.def, first)?) => return None,
        CompositeConstruct | SpecConstantComposite if lists_parts(s, from) => (constituent(s.ir, from.def, first)?, 1),
        CompositeInsert => {
            let insert = Insert::at(s.ir, from.def)?;
            match insert_path(s.ir, from.def) {
                written if path.starts_with(written) => (insert.part, written.len()),
                written if written.starts_with(path) => return None,
                _ => (insert.composite, 0),
            }
        }
        // A vector that is at hand serves shuffles better than a longer path does.
        CompositeExtract if !is_vector(s.ir, s.type_of(from)) || s.is_used_once(from) => {
            let source = Extract::at(s.ir, from.def)?.composite;
            let outer = Some(extract_path(s.ir, from.def)).filter(|outer| outer.len() + path.len() <= FREE_STEPS)?;
            path.splice(..0, outer.iter().copied());
            (source, 0)
        }
        CopyLogical => {
            let source = Unary::at(s.ir, from.def)?.operand;
            (type_in(s.ir, source, path) == Some(s.ty())).then_some((source, 0))?
        }
        Transpose if path.len() == 2 => {
            let source = Unary::at(s.ir, from.def)?.operand;
            path.swap(0, 1);
            (source, 0)
        }
        ExtInst => (extended::mixed_lane(s, from, first)?.id, 0),
        _ => return None,
    };
    path.drain(..consumed);
    Some(source)
}

/// The type of what a path leads to in `composite`.
#[inline]
fn type_in(ir: &Ir, composite: Value, path: &[u32]) -> Option<Type> {
    ir.type_at(ir.type_of(composite), path.iter().copied())
}

/// Whether `part` of a composite is a specialization constant that sizes the workgroup. SPIRV-Cross declares no such
/// constant, and can spell it only as a lane of `gl_WorkGroupSize`.
fn is_workgroup_size(ir: &Ir, composite: Term, part: Value) -> bool {
    let names_it = |inst: Inst| {
        Mode::at(ir, inst).is_some_and(|it| it.mode == ExecutionMode::LocalSizeId) && ir.ids(inst).any(|id| id == part)
    };
    !ir.is_const(part)
        && (ir.marks(composite.id).intersects(Marks::BUILT_IN) || ir.section(Section::ExecutionModes).any(names_it))
}

pub fn insert(s: &mut Site) -> Step {
    let [object, base] = s.operands()?;
    let path = insert_path(s.ir, s.inst);
    let is_put_back = Extract::at(s.ir, object.def)
        .is_some_and(|extract| extract.composite == base.id && extract_path(s.ir, object.def) == path);
    match base.op {
        _ if path.is_empty() => s.is(object.id),
        _ if is_put_back || object.op == Undef => s.is(base.id),
        CompositeInsert if insert_path(s.ir, base.def).starts_with(path) => s.with_words(|s, path| {
            path.extend_from_slice(insert_path(s.ir, s.inst));
            s.rewrite(CompositeInsert, (object, Insert::at(s.ir, base.def)?.composite, &*path))
        }),
        _ if is_vector(s.ir, s.ty()) => vectors::insert(s),
        _ if object.is_const()
            && base.is_const()
            && let done @ Some(_) = s.evaluated() =>
        {
            done
        }
        _ => {
            let mut parts = std::mem::take(&mut s.folder.parts);
            parts.clear();
            let step = complete(s, object, base, &mut parts);
            s.folder.parts = parts;
            step
        }
    }
}

/// A chain of inserts that gives every part of one composite is a construct of it.
fn complete(s: &mut Site, object: Term, mut base: Term, parts: &mut Vec<Option<Value>>) -> Step {
    let (&last, prefix) = insert_path(s.ir, s.inst).split_last()?;
    let (ty, depth) = (type_in(s.ir, s.result(), prefix)?, prefix.len());
    let count = s.ir.part_count(ty).filter(|&count| last < count)?;
    // A long chain is looked at from its likely end only, which keeps the work linear.
    if count > FEW_PARTS {
        s.folder.fuel = s.folder.fuel.checked_sub(count as usize).filter(|_| last == count - 1 && count < 0xFFF0)?;
    } else if count > 1 && !matches!(base.op, CompositeInsert | CompositeConstruct) {
        return None;
    }
    parts.resize(count as usize, None);
    parts[last as usize] = Some(object.id);
    let (mut missing, mut steps) = (count - 1, 0);
    while missing > 0 && base.op == CompositeInsert && may_go_on(s, steps) {
        let (insert, prefix) = (Insert::at(s.ir, base.def)?, &insert_path(s.ir, s.inst)[..depth]);
        let (&index, _) = insert_path(s.ir, base.def).split_last().filter(|&(_, rest)| rest == prefix)?;
        let part = parts.get_mut(index as usize)?;
        if part.is_none() {
            (*part, missing) = (Some(insert.part), missing - 1);
        }
        (base, steps) = (s.term(insert.composite), steps + 1);
    }
    for (part, at) in parts.iter_mut().zip(0..).filter(|(part, _)| part.is_none()) {
        *part = Some(match base.op {
            _ if depth > 0 || count > FEW_PARTS => return None,
            CompositeConstruct if lists_parts(s, base) => constituent(s.ir, base.def, at)?,
            ConstantComposite => s.ir.const_part(base.id, at)?,
            _ => return None,
        });
    }
    if depth == 0 {
        return s.rewrite(CompositeConstruct, &*parts);
    }
    if count == 1 {
        return None;
    }
    s.with_words(|s, words| {
        parts.as_slice().write(words);
        let whole = s.folder.evaluate(s.ir, CompositeConstruct, ty, words);
        let whole = whole.unwrap_or_else(|| s.emit(CompositeConstruct, ty, &*words).id);
        words.clear();
        (whole, base, &insert_path(s.ir, s.inst)[..depth]).write(words);
        s.rewrite_words(CompositeInsert, words)
    })
}

pub fn construct(s: &mut Site) -> Step {
    if s.ir.is_continued(s.inst) {
        return None;
    }
    if is_vector(s.ir, s.ty()) {
        return vectors::construct(s).or_else(|| reassemble(s)).or_else(|| from_inner_vector(s));
    }
    if s.ir.word_count(s.inst) > 0 && s.ir.ids(s.inst).all(|id| s.ir.op_of(id) == Undef) {
        let undefined = s.ir.undef(s.ty());
        return s.is(undefined);
    }
    s.evaluated().or_else(|| reassemble(s))
}

/// The composite, and the path into it, from whose part `at` the value was extracted.
#[inline]
fn origin(ir: &Ir, value: Value, at: u32) -> Option<(Value, &[u32])> {
    let extract = Extract::of(ir, value)?;
    let (&last, prefix) = extract_path(ir, extract.inst).split_last()?;
    (last == at).then_some((extract.composite, prefix))
}

/// A construct whose parts mostly come, in place, from one composite of its type.
fn reassemble(s: &mut Site) -> Step {
    let (ir, ty) = (&*s.ir, s.ty());
    let construct = Construct::at(ir, s.inst)?;
    let parts = || construct.parts(ir).zip(0..);
    let origins = || parts().filter_map(|(part, at)| origin(ir, part, at));
    let (source, prefix) = origins().find(|&(from, prefix)| type_in(ir, from, prefix) == Some(ty))?;
    let count = ir.part_count(ty).filter(|&count| count as usize == ir.word_count(s.inst))? as usize;
    let changes = || parts().filter(|&(part, at)| origin(ir, part, at) != Some((source, prefix)));
    let changed = changes().count();
    let added = (changed + usize::from(!prefix.is_empty())).saturating_sub(1);
    if added > 0 && count - changed <= 2 * added {
        return None;
    }
    let (changes, path): (Vec<(Value, u32)>, _) = (changes().collect(), prefix.to_vec());
    let Some((&(part, at), earlier)) = changes.split_last() else {
        return if path.is_empty() { s.is(source) } else { s.rewrite(CompositeExtract, (source, &path)) };
    };
    let mut base = if path.is_empty() { source } else { s.emit(CompositeExtract, ty, (source, &path)).id };
    for &(part, at) in earlier {
        base = s.emit(CompositeInsert, ty, (part, base, at)).id;
    }
    s.rewrite(CompositeInsert, (part, base, at))
}

/// Three or more lanes of one vector inside an aggregate are a shuffle of that vector.
fn from_inner_vector(s: &mut Site) -> Step {
    let ir = &*s.ir;
    let construct = Construct::at(ir, s.inst).filter(|_| ir.word_count(s.inst) > 2)?;
    let first = Extract::of(ir, construct.parts(ir).next()?)?;
    let (_, path) = extract_path(ir, first.inst).split_last().filter(|(_, path)| !path.is_empty())?;
    let ty = type_in(ir, first.composite, path).filter(|&ty| is_vector(ir, ty))?;
    // An extract's last word is the lane, and those before it name the vector.
    let place = |part: Value| ir.words(Extract::of(ir, part)?.inst).split_last();
    let (_, vector) = place(first.result)?;
    let pick = |part: Value| place(part).filter(|&(_, other)| other == vector).map(|(&lane, _)| lane);
    if !construct.parts(ir).all(|part| pick(part).is_some()) {
        return None;
    }
    let (picks, path): (Vec<u32>, _) = (construct.parts(ir).filter_map(pick).collect(), path.to_vec());
    let vector = s.emit(CompositeExtract, ty, (first.composite, &path));
    s.rewrite(VectorShuffle, (vector, vector, &picks))
}

pub fn copy(s: &mut Site) -> Step {
    let [x] = s.operands()?;
    match x.op {
        _ if s.type_of(x) == s.ty() => s.is(x.id),
        _ if s.op != CopyLogical => None,
        CopyLogical => s.of(x, CopyLogical).and_then(|[z]| s.is(z.id).or_else(|| s.to(CopyLogical, [z]))),
        Undef | ConstantNull => {
            let same = s.ir.intern(x.op, s.ty(), ());
            s.is(same)
        }
        CompositeConstruct | ConstantComposite if lists_parts(s, x) => s.with_words(|s, words| {
            for at in 0..s.ir.part_count(s.type_of(x)).filter(|&count| count <= FEW_PARTS)? {
                let fits = |&part: &Value| Some(s.ir.type_of(part)) == s.ir.part_type(s.ty(), at);
                words.push(constituent(s.ir, x.def, at).filter(fits)?.word());
            }
            s.rewrite_words(CompositeConstruct, words)
        }),
        _ => None,
    }
}
