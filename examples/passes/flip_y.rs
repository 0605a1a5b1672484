//! A pass that negates `Position.y` as a vertex shader ends, to draw OpenGL's shaders the right way up on Vulkan.
//!
//!     cargo run --example flip_y -- IN.spv OUT.spv

use spirv_hone::editor::{Editor, Instruction, PassError};
use spirv_hone::{Optimizer, TargetEnv};

// The specification's numbers. The `spirv` crate has them all.
const OP_ENTRY_POINT: u32 = 15;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_STRUCT: u32 = 30;
const OP_TYPE_POINTER: u32 = 32;
const OP_LOAD: u32 = 61;
const OP_STORE: u32 = 62;
const OP_ACCESS_CHAIN: u32 = 65;
const OP_F_NEGATE: u32 = 127;
const OP_RETURN: u32 = 253;
const VERTEX: u32 = 0;
const OUTPUT: u32 = 3;
const BUILT_IN: u32 = 11;
const POSITION: u32 = 0;

/// The indexes that lead from a variable to `Position.y`, if it is `Position` or a block that has it.
fn path_to_y(editor: &Editor, variable: Instruction) -> Result<Option<Vec<u32>>, PassError> {
    let is_position = |target, member| editor.decoration(target, member, BUILT_IN) == Ok(Some(vec![POSITION.into()]));
    if is_position(variable, None) {
        return Ok(Some(vec![1]));
    }
    let pointer = editor.operands(editor.type_of(variable)?.ok_or("a variable has a type")?)?;
    let Some(block) = pointer.get(1).and_then(|pointee| pointee.id()) else { return Ok(None) };
    let members = if editor.opcode(block)? == OP_TYPE_STRUCT { editor.operands(block)?.len() as u32 } else { 0 };
    Ok((0..members).find(|&member| is_position(block, Some(member))).map(|member| vec![member, 1]))
}

fn flip_y(editor: &mut Editor) -> Result<(), PassError> {
    for entry in editor.find(OP_ENTRY_POINT)? {
        let operands = editor.operands(entry)?;
        let [model, function, _name, interface @ ..] = &operands[..] else { continue };
        for variable in interface.iter().filter_map(|operand| operand.id()).filter(|_| *model == VERTEX.into()) {
            let Some(path) = path_to_y(editor, variable)? else { continue };
            let uint = editor.get_type(OP_TYPE_INT, &[32.into(), 0.into()])?;
            let float = editor.get_type(OP_TYPE_FLOAT, &[32.into()])?;
            let pointer = editor.get_type(OP_TYPE_POINTER, &[OUTPUT.into(), float.into()])?;
            let mut chain = vec![variable.into()];
            for index in path {
                chain.push(editor.get_constant(uint, index.into())?.into());
            }
            for end in editor.find(OP_RETURN)? {
                if editor.function_of(end)? == function.id() {
                    let address = editor.insert_before(end, OP_ACCESS_CHAIN, Some(pointer), &chain)?;
                    let y = editor.insert_before(end, OP_LOAD, Some(float), &[address.into()])?;
                    let flipped = editor.insert_before(end, OP_F_NEGATE, Some(float), &[y.into()])?;
                    editor.insert_before(end, OP_STORE, None, &[address.into(), flipped.into()])?;
                }
            }
        }
    }
    Ok(())
}

/// Flips and optimizes one file.
pub fn convert(input: &str, output: &str) -> Result<(), PassError> {
    let words: Vec<u32> = std::fs::read(input)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
    let words = optimizer.add_pass("flip-y", flip_y).add_flag("-O")?.run(&words, &Default::default())?;
    Ok(std::fs::write(output, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())?)
}

fn main() -> Result<(), PassError> {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, input, output] => convert(input, output),
        _ => Err("usage: flip_y IN.spv OUT.spv".into()),
    }
}
