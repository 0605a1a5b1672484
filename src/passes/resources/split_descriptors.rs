//! The descriptor scalar replacement passes: one variable, with a binding of its own, for each part of a descriptor.

use rustc_hash::FxHashMap;

use super::bindings::{descriptors, set_binding};
use crate::analysis::pointers::is_chain;
use crate::analysis::uses::Uses;
use crate::binary::decode_string;
use crate::error::Result;
use crate::grammar::{Decoration, Op, StorageClass};
use crate::ir::{Id, Inst, Ir, Marks, Section};
use crate::passes::Run;

/// The variables that one run may make.
const MAX_VARIABLES: usize = 1 << 15;
/// A part has no name if its name would be longer.
const MAX_NAME: usize = 1024;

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
    contents: FxHashMap<Id, Content>,
    /// By variable and index.
    parts: FxHashMap<(Id, u32), Id>,
    /// By struct type, once one is split.
    members: FxHashMap<Id, Vec<Member>>,
    /// What goes at the end.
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
        let ty = ir.pointee(ir.type_of(id));
        if ir.op_of(ty) == Op::TypeArray && ir.part_count(ty).is_none() {
            run.warn(format!("{} is left whole, as its length depends on specialization", ir.describe(id)));
        }
    }
    // An array of atomic counters lies in one buffer, at one binding.
    let is_split = |&id: &Id| splitter.splits(ir, id) && ir.arg_of(id, 0) != StorageClass::AtomicCounter;
    let variables: Vec<Id> = descriptors(ir).map(|(id, _)| id).filter(is_split).collect();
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
    super::replace_in_interfaces(ir, |id| leaves.get(&id).cloned());
    splitter.obsolete.into_iter().for_each(|inst| ir.remove(inst));
    Ok(())
}

/// An entry for each sized array and each struct of resources. Anything else takes one binding.
fn contents(ir: &Ir) -> FxHashMap<Id, Content> {
    let mut contents = FxHashMap::<Id, Content>::default();
    for inst in ir.section(Section::Globals) {
        let ty = ir[inst].result;
        let of = |ty: Id| contents.get(&ty).copied().unwrap_or(Content { bindings: 1, has_struct: false });
        let content = match (ir[inst].op, ir.part_count(ty)) {
            (Op::TypeArray, length) => {
                let element = of(ir.arg(inst, 0));
                Content { bindings: element.bindings.saturating_mul(length.unwrap_or(u32::MAX)), ..element }
            }
            (Op::TypeStruct, Some(_)) if !is_buffer(ir, ty) => {
                let bindings = ir.arg_ids(inst).map(|member| of(member).bindings).fold(0, u32::saturating_add);
                Content { bindings, has_struct: true }
            }
            _ => continue,
        };
        contents.insert(ty, content);
    }
    contents
}

fn is_buffer(ir: &Ir, ty: Id) -> bool {
    ir.marks(ty).any(Marks::BLOCK | Marks::BUFFER_BLOCK)
        || ir.decorations(ty).any(|d| d.decoration == Decoration::Offset)
}

impl Splitter {
    fn splits(&self, ir: &Ir, variable: Id) -> bool {
        let ty = ir.pointee(ir.type_of(variable));
        self.contents.get(&ty).filter(|_| ir.part_count(ty).is_some()).is_some_and(|content| match self.split {
            Split::Arrays => ir.is_array(ty),
            Split::Structs => content.has_struct,
            Split::Both => true,
        })
    }

    fn rewrite_uses(&mut self, ir: &mut Ir, uses: &Uses, root: Id) -> Result<(), Refusal> {
        // Each entry is a pointer to a variable that is being split, or its value with the load that read it.
        let mut work: Vec<(Id, Id, Option<Inst>)> = vec![(root, root, None)];
        while let Some((id, variable, load)) = work.pop() {
            self.obsolete.push(ir.def(id));
            for user in uses.of(id) {
                let (op, result) = (ir[user].op, ir[user].result);
                if ir.only_describes(user) {
                    continue;
                }
                let is_access =
                    if load.is_some() { op == Op::CompositeExtract } else { is_chain(op) || op == Op::Load };
                if ir.arg(user, 0) != id || !is_access && op != Op::CopyObject {
                    return Err("it is used as a whole");
                }
                if op == Op::Load {
                    work.push((result, variable, Some(user)));
                    continue;
                }
                let (mut part, mut next) = (variable, 1);
                while next < ir.arg_count(user) && self.splits(ir, part) {
                    let index =
                        if load.is_some() { Some(ir.arg(user, next)) } else { ir.const_u32(ir.arg(user, next)) };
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
    fn leaves(&mut self, ir: &mut Ir, root: Id) -> Result<Vec<Id>, Refusal> {
        let (mut leaves, mut work) = (Vec::new(), vec![root]);
        while let Some(variable) = work.pop() {
            if self.splits(ir, variable) {
                let first = work.len();
                for index in 0..ir.part_count(ir.pointee(ir.type_of(variable))).unwrap_or(0) {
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
    fn part(&mut self, ir: &mut Ir, whole: Id, index: u32) -> Result<Id, Refusal> {
        if let Some(&part) = self.parts.get(&(whole, index)) {
            return Ok(part);
        }
        let (class, ty) = (ir.arg_of(whole, 0), ir.pointee(ir.type_of(whole)));
        if ir.part_count(ty).is_none_or(|count| index >= count) {
            return Err("it has an index that is out of bounds");
        } else if self.parts.len() == MAX_VARIABLES {
            return Err("the module would have too many variables");
        }
        let bindings = |index: u32| self.contents.get(&ir.part_type(ty, index)).map_or(1, |c| u64::from(c.bindings));
        let (skipped, attached) = if ir.is_array(ty) {
            (u64::from(index) * bindings(0), &[][..])
        } else {
            let member = &self.members.entry(ty).or_insert_with(|| members(ir, ty, bindings))[index as usize];
            (member.first_binding, &member.attached[..])
        };
        let binding = u64::from(ir.decoration_value(whole, Decoration::Binding).unwrap_or(0)) + skipped;
        let binding = u32::try_from(binding).ok().filter(|&binding| binding != u32::MAX);
        let binding = binding.ok_or("its bindings would be too high, or depend on specialization")?;

        let pointer = ir.pointer_type(class, ir.part_type(ty, index));
        let inst = ir.add(Section::Globals, Op::Variable, pointer, &[class]);
        let part = ir[inst].result;
        ir.copy_decorations(whole, part, |kind| {
            !matches!(kind, Decoration::Binding | Decoration::InputAttachmentIndex)
        });
        set_binding(ir, part, binding);
        // Attachments are numbered in order, as bindings are.
        if let Some(first) = ir.decoration_value(whole, Decoration::InputAttachmentIndex) {
            ir.decorate(part, Decoration::InputAttachmentIndex, &[first.saturating_add(skipped as u32)]);
        }
        describe_part(ir, whole, index, attached, part);
        self.parts.insert((whole, index), part);
        self.obsolete.extend(self.splits(ir, part).then_some(inst));
        Ok(part)
    }
}

struct Member {
    /// Counted from the struct's.
    first_binding: u64,
    attached: Vec<Inst>,
}

fn members(ir: &Ir, ty: Id, bindings: impl Fn(u32) -> u64) -> Vec<Member> {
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
fn access_leaf(ir: &mut Ir, user: Inst, leaf: Id, next: usize, load: Option<Inst>) {
    let mut base = leaf;
    if let Some(load) = load {
        let args = [&[leaf], ir.args_from(load, 1)].concat();
        if next == ir.arg_count(user) {
            ir.rewrite(user, Op::Load, &args);
            return ir.move_before(user, load);
        }
        base = ir.insert_before(load, Op::Load, ir.pointee(ir.type_of(leaf)), &args);
    }
    if next == ir.arg_count(user) {
        ir.replace(ir[user].result, base);
    } else {
        ir.rewrite(user, ir[user].op, &[&[base], ir.args_from(user, next)].concat());
    }
}

/// Names the part `whole[index]` or `whole.member`, and gives it the member's decorations.
fn describe_part(ir: &mut Ir, whole: Id, index: u32, of_member: &[Inst], part: Id) {
    let ty = ir.pointee(ir.type_of(whole));
    let mut suffix = if ir.is_array(ty) { format!("[{index}]") } else { format!(".{index}") };
    for &inst in of_member {
        let op = match ir[inst].op {
            Op::MemberDecorate => Op::Decorate,
            Op::MemberDecorateString => Op::DecorateString,
            Op::MemberName => {
                suffix = format!(".{}", decode_string(ir.args_from(inst, 2)));
                continue;
            }
            _ => continue,
        };
        if !ir.has_decoration(part, ir.arg(inst, 2)) {
            ir.add(Section::Annotations, op, 0, &[&[part], ir.args_from(inst, 2)].concat());
        }
    }
    if let Some(name) = ir.name(whole).filter(|name| name.len() + suffix.len() <= MAX_NAME) {
        ir.add_name(part, &(name + &suffix));
    }
}
