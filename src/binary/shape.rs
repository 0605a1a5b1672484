//! What the reader needs to know of an opcode to take its commonest forms without walking the grammar.

use crate::grammar::{Kind, OPS, Op, OpInfo, Quantifier};

/// An instruction with `least..=most` words of operands has `ids` plain ids, or fewer, and then plain integers.
#[derive(Clone, Copy)]
pub struct Shape {
    pub op: Op,
    pub has_type: bool,
    pub has_result: bool,
    pub least: u8,
    pub most: u16,
    pub ids: u16,
}

/// Nearly every instruction of a real module has an opcode under this.
const COMMON_OPCODES: usize = 512;

static SHAPES: [Option<Shape>; COMMON_OPCODES] = {
    let mut shapes = [None; COMMON_OPCODES];
    let mut at = 0;
    while (OPS[at].code as usize) < COMMON_OPCODES {
        shapes[OPS[at].code as usize] = Shape::of(&OPS[at]);
        at += 1;
    }
    shapes
};

impl Shape {
    #[inline(always)]
    pub fn find(code: u32) -> Option<&'static Shape> {
        SHAPES.get(code as usize)?.as_ref()
    }

    const fn of(info: &OpInfo) -> Option<Shape> {
        let (mut least, mut most, mut ids, mut at) = (0, 0, 0, 0);
        while at < info.operands.len() {
            let operand = &info.operands[at];
            let is_id = matches!(operand.kind, Kind::IdRef | Kind::PairIdRefIdRef) && ids == most;
            let is_required = matches!(operand.quantifier, Quantifier::One);
            if !is_id && !matches!(operand.kind, Kind::LiteralInteger) {
                if is_required {
                    return None;
                }
                break;
            }
            least += is_required as u8;
            most = if matches!(operand.quantifier, Quantifier::Many) { u16::MAX } else { most + 1 };
            if is_id {
                ids = most;
            }
            at += 1;
        }
        Some(Shape { op: info.op, has_type: info.has_type, has_result: info.has_result, least, most, ids })
    }
}
