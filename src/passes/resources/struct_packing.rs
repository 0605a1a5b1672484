//! `--struct-packing`: gives the members of one struct the lowest offsets that a layout rule allows.
//!
//! Strides, and the offsets inside nested structs, stay as they are and count towards sizes.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{MatrixType, NumberType, StructType};
use crate::ir::{Decoration, Field, Inst, Ir, Section, Type};
use crate::passes::{Action, Run, action};

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Std140,
    Std430,
    /// As `Std140`, but a member may follow directly on the last element of an array or a matrix.
    Cbuffer,
    Scalar,
}

/// The variants that let the source give offsets pack like the plain ones.
const RULES: [(&str, Rule); 8] = [
    ("std140", Rule::Std140),
    ("std140EnhancedLayout", Rule::Std140),
    ("std430", Rule::Std430),
    ("std430EnhancedLayout", Rule::Std430),
    ("hlslCbuffer", Rule::Cbuffer),
    ("hlslCbufferPackOffset", Rule::Cbuffer),
    ("scalar", Rule::Scalar),
    ("scalarEnhancedLayout", Rule::Scalar),
];

pub fn parse(argument: Option<&str>) -> Result<Action, String> {
    let parts = argument.and_then(|text| text.rsplit_once(':')).filter(|(name, _)| !name.is_empty());
    let (name, rule) = parts.ok_or("it must be a struct's name, a colon and a rule")?;
    let unknown = || format!("the rule must be one of {}", RULES.map(|(name, _)| name).join(", "));
    let &(_, rule) = RULES.iter().find(|&&(other, _)| other == rule).ok_or_else(unknown)?;
    let name = name.to_owned();
    action(move |ir, run| pack(ir, run, &name, rule))
}

#[derive(Clone, Copy)]
struct Layout {
    size: u32,
    align: u32,
}

/// What a struct's decorations say of one member.
#[derive(Clone, Copy, Default)]
struct Member {
    /// With the decoration that gives it, and its place in that.
    offset: Option<(u32, Inst, Field<u32>)>,
    matrix_stride: Option<u32>,
    is_row_major: bool,
}

struct Packer {
    rule: Rule,
    /// `None` for a struct that has no layout.
    structs: FxHashMap<Type, Option<Layout>>,
}

fn pack(ir: &mut Ir, run: &mut Run, name: &str, rule: Rule) -> Result<()> {
    let mut packer = Packer { rule, structs: FxHashMap::default() };
    let mut others = ir.section(Section::Globals).filter_map(|inst| Some(StructType::at(ir, inst)?.result));
    let ty = loop {
        match others.next() {
            None => return Err(run.error(format!("no struct is named '{name}'"))),
            Some(ty) if ir.name(ty).as_deref() == Some(name) => break ty,
            Some(ty) => drop(packer.structs.insert(ty, packer.of_struct(ir, ty))),
        }
    };
    drop(others);
    let mut end = 0u32;
    for (index, member) in members(ir, ty).into_iter().enumerate() {
        let refuse = |why: &str| run.error(format!("member {index} of '{name}' {why}"));
        let layout = ir.part_type(ty, index as u32).and_then(|part| packer.of_member(ir, part, member));
        let layout = layout.ok_or_else(|| refuse("has no known size"))?;
        let (old, inst, field) = member.offset.ok_or_else(|| refuse("has no offset"))?;
        let offset = end.checked_next_multiple_of(layout.align).filter(|&offset| offset <= old);
        let offset = offset.ok_or_else(|| refuse("already has a lower offset than the rule allows"))?;
        ir.set(inst, field, offset);
        end = offset.saturating_add(layout.size);
    }
    Ok(())
}

fn members(ir: &Ir, ty: Type) -> Vec<Member> {
    let mut members = vec![Member::default(); ir.word_count(ir.def(ty))];
    for decorated in ir.decorations(ty) {
        let Some(member) = decorated.member.and_then(|index| members.get_mut(index as usize)) else { continue };
        match (decorated.decoration, decorated.values) {
            (Decoration::Offset, &[offset]) => member.offset = Some((offset, decorated.inst, decorated.value_field())),
            (Decoration::MatrixStride, &[stride]) => member.matrix_stride = Some(stride),
            (Decoration::RowMajor, _) => member.is_row_major = true,
            _ => {}
        }
    }
    members
}

impl Packer {
    /// The alignment of an aggregate whose most aligned part has `align`.
    fn aggregate_align(&self, align: u32) -> u32 {
        if matches!(self.rule, Rule::Std140 | Rule::Cbuffer) { align.max(16) } else { align }
    }

    fn of_struct(&self, ir: &Ir, ty: Type) -> Option<Layout> {
        let (mut end, mut size, mut align) = (0u32, 0, self.aggregate_align(1));
        for (member, index) in members(ir, ty).into_iter().zip(0..) {
            let layout = self.of_member(ir, ir.part_type(ty, index)?, member)?;
            let offset = member.offset.map(|(offset, ..)| offset).or(end.checked_next_multiple_of(layout.align))?;
            end = offset.checked_add(layout.size)?;
            (size, align) = (size.max(end), align.max(layout.align));
        }
        Some(Layout { size: size.checked_next_multiple_of(align)?, align })
    }

    fn of_member(&self, ir: &Ir, mut ty: Type, member: Member) -> Option<Layout> {
        const MAX_DIMENSIONS: usize = 255;
        let mut arrays = Vec::new();
        while ir.is_array(ty) && arrays.len() < MAX_DIMENSIONS {
            arrays.push(ty);
            ty = ir.part_type(ty, 0)?;
        }
        let element = match ir.op_of(ty) {
            Op::TypeStruct => (*self.structs.get(&ty)?)?,
            Op::TypeMatrix => {
                let MatrixType { column, count: columns, .. } = MatrixType::of(ir, ty)?;
                let (component, rows) = ir.lanes(column);
                let (count, lanes) = if member.is_row_major { (rows, columns) } else { (columns, rows) };
                self.of_array(self.of_vector(ir, component, lanes)?, count, member.matrix_stride)?
            }
            _ => self.of_vector(ir, ir.lanes(ty).0, ir.lanes(ty).1)?,
        };
        arrays.into_iter().try_rfold(element, |element, array| {
            let count = if ir.op_of(array) == Op::TypeRuntimeArray { 0 } else { ir.part_count(array)? };
            self.of_array(element, count, ir.decoration_value(array, Decoration::ArrayStride))
        })
    }

    fn of_vector(&self, ir: &Ir, component: Type, lanes: u32) -> Option<Layout> {
        let bytes = match ir.op_of(component) {
            Op::TypeInt | Op::TypeFloat => NumberType::of(ir, component)?.width.div_ceil(8).max(1),
            Op::TypePointer | Op::TypeUntypedPointerKHR => 8,
            _ => return None,
        };
        let align = if self.rule == Rule::Scalar { bytes } else { bytes * lanes.clamp(1, 4).next_power_of_two() };
        Some(Layout { size: bytes.checked_mul(lanes)?, align })
    }

    fn of_array(&self, element: Layout, count: u32, stride: Option<u32>) -> Option<Layout> {
        let align = self.aggregate_align(element.align);
        let stride = stride.or(element.size.checked_next_multiple_of(align))?;
        let size = match count.checked_sub(1) {
            Some(before_last) if self.rule == Rule::Cbuffer => {
                stride.checked_mul(before_last)?.checked_add(element.size)
            }
            _ => stride.checked_mul(count),
        };
        Some(Layout { size: size?, align })
    }
}
