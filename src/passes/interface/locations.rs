//! How many locations a type takes up, and where each member of a struct lies.

use rustc_hash::FxHashMap;

use crate::grammar::Op;
use crate::ir::view::{NumberType, StructType};
use crate::ir::{BuiltIn, Decoration, Handle, Ir, Operand, Section, Type};
use crate::support::tables::SideTable;

#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    /// The `Location` of this member, or of the nearest one before it that has one.
    pub base: Option<u32>,
    /// From `base`, or else from the start of the struct.
    pub offset: u32,
    pub builtin: Option<BuiltIn>,
}

/// Counts saturate.
#[derive(Default)]
pub struct Layouts {
    sizes: SideTable<Type, u32>,
    members: FxHashMap<Type, Vec<Member>>,
}

impl Layouts {
    /// An array whose length is not fixed counts as endless.
    pub fn new(ir: &Ir) -> Layouts {
        let mut layouts = Layouts::default();
        let globals = ir.section(Section::Globals).filter(|&inst| ir[inst].op.is_type());
        for ty in globals.filter_map(|inst| ir[inst].result()).map(Type::from_id) {
            let size = match ir.op_of(ty) {
                Op::TypeStruct => layouts.place_members(ir, ty),
                Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix => {
                    let part_size = ir.part_type(ty, 0).map_or(0, |part| layouts.size(part));
                    part_size.saturating_mul(ir.part_count(ty).unwrap_or(u32::MAX))
                }
                _ if is_wide_vector(ir, ty) => 2,
                _ => 1,
            };
            layouts.sizes.set(ty, size);
        }
        layouts
    }

    pub fn size(&self, ty: Type) -> u32 {
        self.sizes.get(ty)
    }

    /// Empty for anything but a struct.
    pub fn members(&self, ty: Type) -> &[Member] {
        self.members.get(&ty).map_or(&[], Vec::as_slice)
    }

    fn place_members(&mut self, ir: &Ir, ty: Type) -> u32 {
        let Some(parts) = StructType::of(ir, ty).map(|block| block.members(ir)) else { return 0 };
        let mut members = vec![Member::default(); parts.len()];
        for decorated in ir.decorations(ty) {
            match (decorated.member.and_then(|at| members.get_mut(at as usize)), decorated.decoration) {
                (Some(member), Decoration::Location) => member.base = decorated.values.first().copied(),
                (Some(member), Decoration::BuiltIn) => {
                    member.builtin = decorated.values.first().copied().map(BuiltIn::from_word)
                }
                _ => {}
            }
        }
        let (mut base, mut offset, mut total) = (None, 0u32, 0u32);
        for (member, part) in members.iter_mut().zip(parts) {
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

/// Whether the type is a vector of more than the 128 bits that one location holds.
fn is_wide_vector(ir: &Ir, ty: Type) -> bool {
    let (component, count) = ir.lanes(ty);
    count > 2 && NumberType::of(ir, component).is_some_and(|number| number.width == 64)
}
