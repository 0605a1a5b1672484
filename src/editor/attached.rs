//! Names and decorations. With a `member`, each method is about that member of a struct type.

use super::{Editor, Instruction, Operand};
use crate::Result;
use crate::binary::decode_string;
use crate::grammar::Op;
use crate::ir::{Builder, Id, Inst, Ir, Operand as _, Section};

fn is_name(ir: &Ir, inst: Inst, member: Option<u32>) -> bool {
    ir.is_in(inst, Section::Names) && ir.attached_member(inst) == member
}

fn is_decoration(ir: &Ir, inst: Inst, member: Option<u32>, decoration: u32) -> bool {
    ir.as_decoration(inst).is_some_and(|found| found.member == member && found.decoration.word() == decoration)
}

/// How many operands say what a name or a decoration is about.
fn subject_len(member: Option<u32>) -> usize {
    1 + usize::from(member.is_some())
}

impl Editor<'_> {
    fn subject(&self, target: Instruction, member: Option<u32>) -> Result<Id> {
        let (id, inst) = (self.result(target)?, self.inst(target)?);
        let members = if self.ir[inst].op == Op::TypeStruct { self.ir.word_count(inst) } else { 0 };
        match member {
            Some(member) if member as usize >= members => self.refuse(inst, &format!("has no member {member}")),
            _ if self.ir[inst].op == Op::DecorationGroup => self.refuse(inst, "is seen only through its targets"),
            _ => Ok(id),
        }
    }

    /// The words of a name or a decoration, with `rest` after its subject.
    fn encode_about(&self, op: Op, target: Instruction, member: Option<u32>, rest: &[Operand]) -> Result<Vec<u32>> {
        let subject = [Operand::Id(target)].into_iter().chain(member.map(Operand::Literal));
        self.encode(op, None, &subject.chain(rest.iter().cloned()).collect::<Vec<_>>(), None)
    }

    /// The name of a result, or of a member of a struct.
    pub fn name(&self, target: Instruction, member: Option<u32>) -> Result<Option<String>> {
        let name = self.ir.attached(self.subject(target, member)?).find(|&inst| is_name(self.ir, inst, member));
        Ok(name.map(|inst| decode_string(self.ir.words_from(inst, subject_len(member)))))
    }

    /// Names a result or a member, in place of any name that it had.
    pub fn set_name(&mut self, target: Instruction, member: Option<u32>, name: &str) -> Result<()> {
        let op = if member.is_some() { Op::MemberName } else { Op::Name };
        let (id, words) = (self.subject(target, member)?, self.encode_about(op, target, member, &[name.into()])?);
        self.ir.remove_attached(id, |ir, inst| is_name(ir, inst, member));
        Builder::in_section(Section::Names).effect(self.ir, op, &words);
        Ok(())
    }

    /// The operands of a decoration of a result or a member, if it has that one, by itself or through a group.
    pub fn decoration(
        &self,
        target: Instruction,
        member: Option<u32>,
        decoration: u32,
    ) -> Result<Option<Vec<Operand>>> {
        let mut attached = self.ir.attached(self.subject(target, member)?);
        let found = attached.find(|&inst| is_decoration(self.ir, inst, member, decoration));
        Ok(found.map(|inst| self.decode(inst).split_off(subject_len(member) + 1)))
    }

    /// Decorates a result or a member, in place of any decoration of that kind that it had.
    pub fn set_decoration(
        &mut self,
        target: Instruction,
        member: Option<u32>,
        decoration: u32,
        operands: &[Operand],
    ) -> Result<()> {
        let (of_result, of_member) = match operands {
            _ if operands.iter().any(|operand| operand.id().is_some()) => (Op::DecorateId, Op::MemberDecorateIdEXT),
            [Operand::Text(_)] | [.., Operand::Text(_), Operand::Text(_)] => {
                (Op::DecorateString, Op::MemberDecorateString)
            }
            _ => (Op::Decorate, Op::MemberDecorate),
        };
        let op = if member.is_some() { of_member } else { of_result };
        let words = self.encode_about(op, target, member, &[&[decoration.into()], operands].concat())?;
        self.remove_decoration(target, member, decoration)?;
        Builder::in_section(Section::Annotations).effect(self.ir, op, &words);
        Ok(())
    }

    /// Takes a decoration off a result or a member, if it has that one.
    pub fn remove_decoration(&mut self, target: Instruction, member: Option<u32>, decoration: u32) -> Result<()> {
        let id = self.subject(target, member)?;
        self.ir.remove_attached(id, |ir, inst| is_decoration(ir, inst, member, decoration));
        Ok(())
    }
}
