//! The descriptor scalar replacement passes: one variable, with a binding of its own, for each part of a descriptor.

use rustc_hash::FxHashMap;

use super::bindings::{descriptors, set_binding};
use super::declarations::replace_in_interfaces;
use crate::analysis::uses::Uses;
use crate::binary::decode_string;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{AnyVariable, ArrayType, Chain, CopyObject, Extract, Load, StructType};
use crate::ir::{Builder, Decoration, Inst, Ir, Marks, Section, StorageClass, Type, Value};
use crate::passes::Run;

/// The variables that one run may make.
const MAX_VARIABLES: usize = 1 << 15;
/// A part has no name if its name would be longer.
const MAX_NAME: usize = 1024;
/// The operand at which the indexes of an access chain or an extract start.
const FIRST_INDEX: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Arrays,
    /// Structs of resources, and the arrays around them.
    Structs,
    Both,
}

/// What a descriptor's type holds.
#[derive(Clone, Copy)]
struct Content {
    /// `u32::MAX` if there are too many, or the number depends on specialization.
    bindings: u32,
    /// Whether it is a struct of resources, as opposed to a buffer's block, or an array of those.
    has_struct: bool,
}

struct Splitter {
    split: Split,
    contents: FxHashMap<Type, Content>,
    /// By variable and index.
    parts: FxHashMap<(Value, u32), Value>,
    /// By struct type, once one is split.
    members: FxHashMap<Type, Vec<Member>>,
    /// What is removed once all variables are split.
    obsolete: Vec<Inst>,
}

/// Why a variable cannot be split.
type Refusal = &'static str;

pub fn split(ir: &mut Ir, run: &mut Run, split: Split) -> Result<()> {
    let mut splitter = Splitter {
        split,
        contents: contents(ir),
        parts: FxHashMap::default(),
        members: FxHashMap::default(),
        obsolete: Vec::new(),
    };
    for (id, _) in descriptors(ir).filter(|_| split != Split::Structs) {
        if ir.pointee_of(id).is_some_and(|ty| ir.op_of(ty) == Op::TypeArray && ir.part_count(ty).is_none()) {
            run.warn(format!("{} is left whole, as its length depends on specialization", ir.describe(id)));
        }
    }
    // An array of atomic counters lies in one buffer, at one binding.
    let is_counter =
        |id: Value| AnyVariable::of(ir, id).is_some_and(|variable| variable.class == StorageClass::AtomicCounter);
    let is_split = |&id: &Value| splitter.splits(ir, id) && !is_counter(id);
    let variables: Vec<Value> = descriptors(ir).map(|(id, _)| id).filter(is_split).collect();
    if variables.is_empty() {
        return Ok(());
    }
    let uses = Uses::new(ir);
    let mut leaves = FxHashMap::default();
    for variable in variables {
        let refuse = |ir: &Ir, why: Refusal| run.error(format!("{} cannot be split: {why}", ir.describe(variable)));
        splitter.rewrite_uses(ir, &uses, variable).map_err(|why| refuse(ir, why))?;
        if uses.of(variable).any(|user| ir.is_in(user, Section::EntryPoints)) {
            leaves.insert(variable, splitter.leaves(ir, variable).map_err(|why| refuse(ir, why))?);
        }
    }
    replace_in_interfaces(ir, |id| leaves.get(&id).cloned());
    splitter.obsolete.into_iter().for_each(|inst| ir.remove(inst));
    Ok(())
}

/// An entry for each sized array and each struct of resources. Anything else takes one binding.
fn contents(ir: &Ir) -> FxHashMap<Type, Content> {
    let mut contents = FxHashMap::<Type, Content>::default();
    for inst in ir.section(Section::Globals) {
        let of = |ty: Type| contents.get(&ty).copied().unwrap_or(Content { bindings: 1, has_struct: false });
        if let Some(ArrayType { result: ty, element, length: Some(_), .. }) = ArrayType::at(ir, inst) {
            let (element, length) = (of(element), ir.part_count(ty).unwrap_or(u32::MAX));
            contents.insert(ty, Content { bindings: element.bindings.saturating_mul(length), ..element });
        } else if let Some(whole) = StructType::at(ir, inst)
            && ir.part_count(whole.result).is_some()
            && !is_buffer(ir, whole.result)
        {
            let bindings = whole.members(ir).map(|member| of(member).bindings).fold(0, u32::saturating_add);
            contents.insert(whole.result, Content { bindings, has_struct: true });
        }
    }
    contents
}

fn is_buffer(ir: &Ir, ty: Type) -> bool {
    ir.marks(ty).intersects(Marks::BLOCK | Marks::BUFFER_BLOCK)
        || ir.decorations(ty).any(|d| d.decoration == Decoration::Offset)
}

impl Splitter {
    fn splits(&self, ir: &Ir, variable: Value) -> bool {
        let Some(ty) = ir.pointee_of(variable) else { return false };
        self.contents.get(&ty).filter(|_| ir.part_count(ty).is_some()).is_some_and(|content| match self.split {
            Split::Arrays => ir.is_array(ty),
            Split::Structs => content.has_struct,
            Split::Both => true,
        })
    }

    fn rewrite_uses(&mut self, ir: &mut Ir, uses: &Uses, root: Value) -> Result<(), Refusal> {
        // Each entry is a pointer to a variable that is being split, or its value with the load that read it.
        let mut work: Vec<(Value, Value, Option<Inst>)> = vec![(root, root, None)];
        while let Some((id, variable, load)) = work.pop() {
            self.obsolete.push(ir.def(id));
            for user in uses.of(id) {
                if ir.only_describes(user) {
                    continue;
                }
                let accessed = match load {
                    Some(_) => Extract::at(ir, user).map(|extract| extract.composite),
                    None => Chain::at(ir, user).map(|chain| chain.base).or(Load::at(ir, user).map(|load| load.pointer)),
                };
                if accessed.or(CopyObject::at(ir, user).map(|copy| copy.source)) != Some(id) {
                    return Err("it is used as a whole");
                }
                let result = ir[user].value();
                if ir[user].op == Op::Load {
                    work.push((result, variable, Some(user)));
                    continue;
                }
                let (mut part, mut next) = (variable, FIRST_INDEX);
                while next < ir.word_count(user) && self.splits(ir, part) {
                    let index = match load {
                        Some(_) => ir.operand(user, next),
                        None => ir.operand(user, next).and_then(|index| ir.const_u32(index)),
                    };
                    part = self.part(ir, part, index.ok_or("it has an index that is not a constant")?)?;
                    next += 1;
                }
                if self.splits(ir, part) {
                    work.push((result, part, load));
                } else {
                    access_leaf(ir, user, part, next, load);
                }
            }
        }
        Ok(())
    }

    /// Every variable that `root` ends up as, used or not.
    fn leaves(&mut self, ir: &mut Ir, root: Value) -> Result<Vec<Value>, Refusal> {
        let (mut leaves, mut work) = (Vec::new(), vec![root]);
        while let Some(variable) = work.pop() {
            if self.splits(ir, variable) {
                let first = work.len();
                for index in 0..ir.pointee_of(variable).and_then(|ty| ir.part_count(ty)).unwrap_or(0) {
                    work.push(self.part(ir, variable, index)?);
                }
                work[first..].reverse();
            } else {
                leaves.push(variable);
            }
        }
        Ok(leaves)
    }

    /// The variable for one part, made when it is first needed.
    fn part(&mut self, ir: &mut Ir, whole: Value, index: u32) -> Result<Value, Refusal> {
        if let Some(&part) = self.parts.get(&(whole, index)) {
            return Ok(part);
        }
        const OUT_OF_BOUNDS: Refusal = "it has an index that is out of bounds";
        let has_part = |&ty: &Type| ir.part_count(ty).is_some_and(|count| index < count);
        let (variable, ty) =
            AnyVariable::of(ir, whole).zip(ir.pointee_of(whole).filter(has_part)).ok_or(OUT_OF_BOUNDS)?;
        let part_type = ir.part_type(ty, index).ok_or(OUT_OF_BOUNDS)?;
        if self.parts.len() == MAX_VARIABLES {
            return Err("the module would have too many variables");
        }
        let bindings = |index: u32| {
            ir.part_type(ty, index).and_then(|part| self.contents.get(&part)).map_or(1, |c| u64::from(c.bindings))
        };
        let (skipped, attached) = if ir.is_array(ty) {
            (u64::from(index) * bindings(0), &[][..])
        } else {
            let member = &self.members.entry(ty).or_insert_with(|| members(ir, ty, bindings))[index as usize];
            (member.first_binding, &member.attached[..])
        };
        let binding = u64::from(ir.decoration_value(whole, Decoration::Binding).unwrap_or(0)) + skipped;
        let binding = u32::try_from(binding).ok().filter(|&binding| binding != u32::MAX);
        let binding = binding.ok_or("its bindings would be too high, or depend on specialization")?;

        let part = Builder::in_section(Section::Globals).variable(ir, variable.class, part_type);
        ir.copy_decorations(whole, part, |kind| {
            !matches!(kind, Decoration::Binding | Decoration::InputAttachmentIndex)
        });
        set_binding(ir, part, binding);
        // Attachments are numbered in order, as bindings are.
        if let Some(first) = ir.decoration_value(whole, Decoration::InputAttachmentIndex) {
            ir.decorate(part, Decoration::InputAttachmentIndex, first.saturating_add(skipped as u32));
        }
        describe_part(ir, whole, index, attached, part);
        self.parts.insert((whole, index), part);
        self.obsolete.extend(self.splits(ir, part).then(|| ir.def(part)));
        Ok(part)
    }
}

struct Member {
    /// Counted from the struct's.
    first_binding: u64,
    attached: Vec<Inst>,
}

fn members(ir: &Ir, ty: Type, bindings: impl Fn(u32) -> u64) -> Vec<Member> {
    let starts = (0..ir.part_count(ty).unwrap_or(0))
        .scan(0, |next, index| Some(std::mem::replace(next, *next + bindings(index))));
    let mut members: Vec<Member> = starts.map(|first_binding| Member { first_binding, attached: Vec::new() }).collect();
    for inst in ir.attached(ty) {
        if let Some(member) = ir.attached_member(inst).and_then(|index| members.get_mut(index as usize)) {
            member.attached.push(inst);
        }
    }
    members
}

/// Points an access chain, or an extract from what `load` read, at `leaf` in place of its operands before `next`.
fn access_leaf(ir: &mut Ir, user: Inst, leaf: Value, next: usize, load: Option<Inst>) {
    let mut base = leaf;
    if let Some(load) = load {
        let mask = ir.words_from(load, Load::pointer.position() + 1).to_vec();
        if next == ir.word_count(user) {
            ir.rewrite(user, Op::Load, (leaf, &mask));
            return ir.move_before(user, load);
        }
        let Some(ty) = ir.pointee_of(leaf) else { return };
        base = Builder::before(load).carrying(ir[load].id()).value(ir, Op::Load, ty, (leaf, &mask));
    }
    if next == ir.word_count(user) {
        ir.replace(ir[user].value(), base);
    } else {
        let indexes = ir.words_from(user, next).to_vec();
        ir.rewrite(user, ir[user].op, (base, &indexes));
    }
}

/// Names the part `whole[index]` or `whole.member`, and gives it the member's decorations.
fn describe_part(ir: &mut Ir, whole: Value, index: u32, of_member: &[Inst], part: Value) {
    /// The operand of `OpMemberName` at which the name starts.
    const NAME: usize = 2;
    let is_element = ir.pointee_of(whole).is_some_and(|ty| ir.is_array(ty));
    let mut suffix = if is_element { format!("[{index}]") } else { format!(".{index}") };
    for &inst in of_member {
        let op = match ir[inst].op {
            Op::MemberDecorate => Op::Decorate,
            Op::MemberDecorateString => Op::DecorateString,
            Op::MemberName => {
                suffix = format!(".{}", decode_string(ir.words_from(inst, NAME)));
                continue;
            }
            _ => continue,
        };
        if let Some(missing) = ir.as_decoration(inst).filter(|found| !ir.has_decoration(part, found.decoration)) {
            let (decoration, values) = (missing.decoration, missing.values.to_vec());
            Builder::in_section(Section::Annotations).effect(ir, op, (part, decoration, &values));
        }
    }
    if let Some(name) = ir.name(whole).filter(|name| name.len() + suffix.len() <= MAX_NAME) {
        ir.add_name(part, &(name + &suffix));
    }
}
