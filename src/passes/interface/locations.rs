//! How many locations a type takes up, and where each member of a struct lies.

use rustc_hash::FxHashMap;

use crate::grammar::{Decoration, Op};
use crate::ir::{Id, Ir, Section, SideTable};

#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    /// The `Location` of this member, or of the nearest one before it that has one.
    pub base: Option<u32>,
    /// From `base`, or else from the start of the struct.
    pub offset: u32,
    pub builtin: Option<u32>,
}

/// Counts saturate.
#[derive(Default)]
pub struct Layouts {
    sizes: SideTable<u32>,
    members: FxHashMap<Id, Vec<Member>>,
}

impl Layouts {
    /// An array whose length is not fixed counts as endless.
    pub fn new(ir: &Ir) -> Layouts {
        let mut layouts = Layouts::default();
        for inst in ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type()) {
            let ty = ir[inst].result;
            let size = match ir[inst].op {
                Op::TypeStruct => layouts.place_members(ir, ty),
                Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
                    layouts.size(ir.arg(inst, 0)).saturating_mul(ir.part_count(ty).unwrap_or(u32::MAX))
                }
                Op::TypeVector if ir.arg(inst, 1) > 2 && ir.arg_of(ir.arg(inst, 0), 0) == 64 => 2,
                _ => 1,
            };
            layouts.sizes.set(ty, size);
        }
        layouts
    }

    pub fn size(&self, ty: Id) -> u32 {
        self.sizes.get(ty)
    }

    /// Empty for anything but a struct.
    pub fn members(&self, ty: Id) -> &[Member] {
        self.members.get(&ty).map_or(&[], Vec::as_slice)
    }

    fn place_members(&mut self, ir: &Ir, ty: Id) -> u32 {
        let mut members = vec![Member::default(); ir.arg_count(ir.def(ty))];
        for decorated in ir.decorations(ty) {
            match (decorated.member.and_then(|at| members.get_mut(at as usize)), decorated.decoration) {
                (Some(member), Decoration::Location) => member.base = decorated.values.first().copied(),
                (Some(member), Decoration::BuiltIn) => member.builtin = decorated.values.first().copied(),
                _ => {}
            }
        }
        let (mut base, mut offset, mut total) = (None, 0u32, 0u32);
        for (member, part) in members.iter_mut().zip(ir.arg_ids(ir.def(ty))) {
            if member.base.is_some() {
                (base, offset) = (member.base, 0);
            }
            (member.base, member.offset) = (base, offset);
            offset = offset.saturating_add(self.size(part));
            total = total.saturating_add(self.size(part));
        }
        self.members.insert(ty, members);
        total
    }
}
