//! Quick ways through the usual words, each with a space after it, that do not first look for the word's end.
//!
//! A method that declines has taken nothing. The word is then read in the general way, which also finds every fault.

use super::{Assembler, Head, Meaning, is_opcode};
use crate::binary::encode_string;
use crate::grammar::{ExtSet, Kind, Op, Operand};
use crate::text::keywords::{self, Opcode};
use crate::text::lexer::{after_space, leading_decimal, leading_string};
use crate::text::literal::NumberType;
use crate::text::word_table::WordTable;

/// What [`Assembler::quick_id`] finds.
#[derive(PartialEq)]
pub enum Found {
    Operand,
    /// The next instruction.
    End,
    Other,
}

impl<'a> Assembler<'a> {
    #[inline(always)]
    pub(super) fn quick_head(&mut self, opcodes: &'static WordTable<Opcode>) -> Option<Head<'a>> {
        let (result, text) = match (self.next_result.take(), self.rest) {
            (Some((symbol, text)), _) => (Some(symbol), text),
            (None, [b'%', name @ ..]) => {
                let (symbol, text) = self.tables.symbols.find_leading(name)?;
                (Some(symbol), text.strip_prefix(b" = ")?)
            }
            (None, text) => (None, text),
        };
        let name = text.strip_prefix(b"Op")?;
        let (info, len) = opcodes.get_any_leading(name)?;
        if info.has_result != result.is_some() || info.minor_version > self.minor_version {
            return None;
        }
        Some((result, info, after_space(&name[len..])?))
    }

    /// Takes the next word if it is an id, an id `is_wanted`, and the instruction has not ended.
    #[inline(always)]
    pub(super) fn quick_id(&mut self, is_wanted: bool) -> Found {
        let [b'%', name @ ..] = self.rest else { return if is_opcode(self.rest) { Found::End } else { Found::Other } };
        let Some((symbol, text)) = self.tables.symbols.find_leading(name) else { return Found::Other };
        let rest = match text {
            [b' ', b'%', ..] => &text[1..],
            [b' ', b'=', b' ', text @ ..] => {
                self.next_result = Some((symbol, text));
                return Found::End;
            }
            _ if let Some(rest) = after_space(text)
                && !rest.starts_with(b"=") =>
            {
                rest
            }
            _ => return Found::Other,
        };
        if !is_wanted {
            return Found::Other;
        }
        self.out.push(self.tables.symbols.id(symbol, self.rest));
        self.rest = rest;
        Found::Operand
    }

    /// Gives the operands that it calls for.
    #[inline(always)]
    pub(super) fn quick_literal(&mut self, kind: Kind) -> Option<&'static [Operand]> {
        let (text, mut parameters) = (self.rest, &[][..]);
        let (value, after) = match kind {
            _ if kind.is_enumeration() => {
                let (enumerant, len) = keywords::enumerants(kind).get_any_leading(text).filter(|_| !is_opcode(text))?;
                parameters = enumerant.operands;
                (enumerant.value, &text[len..])
            }
            Kind::LiteralInteger => leading_decimal(text)?,
            Kind::LiteralContextDependentNumber => {
                let (value, after) = leading_decimal(text)?;
                match *self.tables.number_types.get(&self.out[self.start + 1])? {
                    NumberType::Int { width: 32, .. } => (value, after),
                    NumberType::F32 => ((value as f32).to_bits(), after),
                    _ => return None,
                }
            }
            Kind::LiteralExtInstInteger => {
                let Meaning::Import(ExtSet::Glsl) = self.tables.meanings.get(self.out[self.start + 3]) else {
                    return None;
                };
                let (function, len) = keywords::extended_instructions(ExtSet::Glsl).get_any_leading(text)?;
                parameters = function.operands;
                (function.value, &text[len..])
            }
            Kind::LiteralString => {
                let string = leading_string(text)?;
                let rest = after_space(&text[string.len() + 2..])?;
                if self.op == Op::ExtInstImport {
                    let meaning = self.tables.meanings.get_mut(self.out[self.start + 1]);
                    if string != b"GLSL.std.450" || !matches!(meaning, Meaning::Unknown) {
                        return None;
                    }
                    *meaning = Meaning::Import(ExtSet::Glsl);
                }
                self.rest = rest;
                encode_string(string, &mut self.out);
                return Some(&[]);
            }
            _ => return None,
        };
        self.rest = after_space(after)?;
        self.out.push(value);
        Some(parameters)
    }
}

#[cfg(test)]
mod tests {
    use crate::{AssembleOptions, TargetEnv, assemble};

    /// A comment straight after each word leaves it to the general way.
    #[test]
    fn the_quick_ways_agree_with_the_general_one() {
        let text = r#"OpCapability Shader %glsl = OpExtInstImport "GLSL.std.450" OpName %0 "zero" OpName %007 "a\"b"
            OpDecorate %12345678 BuiltIn Position OpMemberDecorate %a_name_of_exactly_32_bytes______ 10 Offset 010
            %int = OpTypeInt 32 1 %float = OpTypeFloat 32 %half = OpTypeFloat 16 %9999999 = OpConstant %float 9999999
            %a_name_of_just_31_bytes________ = OpConstant %int 0 %1 = OpConstant %half 2 %2 = OpLoad %int %1
            %3 = OpLoad %int %0 Aligned 4 %4 = OpPhi %int %9999999 %2 %12345678 %007 OpStore %1 %2 Volatile|Aligned 8
            %5 = OpExtInst %float %glsl Sqrt %a_name_of_exactly_32_bytes______ OpReturn OpFunctionEnd"#;
        for preserve_numeric_ids in [false, true] {
            let with = |space: &str| {
                let text = text.split_whitespace().collect::<Vec<_>>().join(space);
                assemble(text, TargetEnv::Universal1_6, &AssembleOptions { preserve_numeric_ids }).unwrap()
            };
            for space in [" ", "\n", "\n    ", "\r\n", "\t", " ;\n", "\n                    "] {
                assert_eq!(with(space), with(";\n"), "{space:?}");
            }
        }
    }
}
