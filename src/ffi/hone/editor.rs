//! The methods of [`crate::editor::Editor`], one for one.

use std::ffi::c_char;

use super::custom::{edit, spv_hone_editor_t};
use super::editor_values::*;
use crate::editor::Instruction;
use crate::ffi::boundary::{string, update};

/// Every instruction that has this opcode, in the order of the module.
///
/// Each function that gives a list copies up to `capacity` items, and returns how many there are in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorFind(
    editor: *mut spv_hone_editor_t,
    opcode: u32,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorFind", |editor, _| unsafe { give_all(editor.find(opcode)?, found, capacity) })
        .unwrap_or_default()
}

/// The `OpFunction` of each function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorFunctions(
    editor: *mut spv_hone_editor_t,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorFunctions", |editor, _| unsafe { give_all(editor.functions(), found, capacity) })
        .unwrap_or_default()
}

/// A function's parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorParameters(
    editor: *mut spv_hone_editor_t,
    function: spv_hone_instruction_t,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorParameters", |editor, _| unsafe {
        give_all(editor.parameters(handle(function))?, found, capacity)
    })
    .unwrap_or_default()
}

/// The `OpLabel` of each of a function's blocks. The entry is first. After this pass has changed control flow, the
/// rest are in any order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorBlocks(
    editor: *mut spv_hone_editor_t,
    function: spv_hone_instruction_t,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorBlocks", |editor, _| unsafe { give_all(editor.blocks(handle(function))?, found, capacity) })
        .unwrap_or_default()
}

/// A block's instructions, from after its label to its terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorInstructions(
    editor: *mut spv_hone_editor_t,
    block: spv_hone_instruction_t,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorInstructions", |editor, _| unsafe {
        give_all(editor.instructions(handle(block))?, found, capacity)
    })
    .unwrap_or_default()
}

/// The instructions that have this one's result as an operand or as their type, each once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorUsers(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    found: *mut spv_hone_instruction_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorUsers", |editor, _| unsafe { give_all(editor.users(handle(instruction))?, found, capacity) })
        .unwrap_or_default()
}

/// The block that holds an instruction, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorBlockOf(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
) -> spv_hone_instruction_t {
    edit(editor, "EditorBlockOf", |editor, _| editor.block_of(handle(instruction)).map(or_none)).unwrap_or_default()
}

/// The function that holds an instruction, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorFunctionOf(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
) -> spv_hone_instruction_t {
    edit(editor, "EditorFunctionOf", |editor, _| editor.function_of(handle(instruction)).map(or_none))
        .unwrap_or_default()
}

/// The instruction whose result has this number, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorDefinition(editor: *mut spv_hone_editor_t, id: u32) -> spv_hone_instruction_t {
    edit(editor, "EditorDefinition", |editor, _| Ok(or_none(editor.definition(id)))).unwrap_or_default()
}

/// An instruction's opcode.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorOpcode(editor: *mut spv_hone_editor_t, instruction: spv_hone_instruction_t) -> u32 {
    edit(editor, "EditorOpcode", |editor, _| editor.opcode(handle(instruction))).unwrap_or_default()
}

/// The number of an instruction's result, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorId(editor: *mut spv_hone_editor_t, instruction: spv_hone_instruction_t) -> u32 {
    edit(editor, "EditorId", |editor, _| Ok(editor.id(handle(instruction))?.unwrap_or(0))).unwrap_or_default()
}

/// An instruction's result type, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorTypeOf(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
) -> spv_hone_instruction_t {
    edit(editor, "EditorTypeOf", |editor, _| editor.type_of(handle(instruction)).map(or_none)).unwrap_or_default()
}

/// The list of the operands after the result type and the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorOperands(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    found: *mut spv_hone_operand_t,
    capacity: usize,
) -> usize {
    edit(editor, "EditorOperands", |editor, texts| unsafe {
        give_operands(&editor.operands(handle(instruction))?, texts, found, capacity)
    })
    .unwrap_or_default()
}

/// One of the operands.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorOperandAt(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    index: usize,
) -> spv_hone_operand_t {
    edit(editor, "EditorOperandAt", |editor, texts| {
        Ok(operand_to(&editor.operand_at(handle(instruction), index)?, texts))
    })
    .unwrap_or_default()
}

/// Whether the instruction is a scalar constant, and no specialization constant. If so, `bits` is set, unless null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorConstantBits(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    bits: *mut u64,
) -> bool {
    edit(editor, "EditorConstantBits", |editor, _| {
        let found = editor.constant_bits(handle(instruction))?;
        unsafe { give(found.into_iter(), bits, usize::from(!bits.is_null())) }.map(|count| count != 0)
    })
    .unwrap_or_default()
}

/// The name of a result or of a member, or null. It lasts until the pass returns.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorName(
    editor: *mut spv_hone_editor_t,
    target: spv_hone_instruction_t,
    member: u32,
) -> *const c_char {
    edit(editor, "EditorName", |editor, texts| {
        Ok(editor.name(handle(target), member_from(member))?.map_or(std::ptr::null(), |name| texts.lend(&name)))
    })
    .unwrap_or_default()
}

/// Whether a result or a member has the decoration. If so, up to `capacity` of its operands are copied, and
/// `num_operands`, unless null, is set to how many there are in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorDecoration(
    editor: *mut spv_hone_editor_t,
    target: spv_hone_instruction_t,
    member: u32,
    decoration: u32,
    found: *mut spv_hone_operand_t,
    capacity: usize,
    num_operands: *mut usize,
) -> bool {
    edit(editor, "EditorDecoration", |editor, texts| {
        let Some(operands) = editor.decoration(handle(target), member_from(member), decoration)? else {
            return Ok(false);
        };
        let count = unsafe { give_operands(&operands, texts, found, capacity) }?;
        unsafe { update(num_operands, |place| *place = count) };
        Ok(true)
    })
    .unwrap_or_default()
}

/// The undecorated type that has this opcode and these operands, made if it is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorGetType(
    editor: *mut spv_hone_editor_t,
    opcode: u32,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> spv_hone_instruction_t {
    edit(editor, "EditorGetType", |editor, _| {
        editor.get_type(opcode, &unsafe { operands_from(operands, num_operands) }?).map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// The integer, float or boolean constant that has these bits, made if it is missing.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorGetConstant(
    editor: *mut spv_hone_editor_t,
    ty: spv_hone_instruction_t,
    bits: u64,
) -> spv_hone_instruction_t {
    edit(editor, "EditorGetConstant", |editor, _| editor.get_constant(handle(ty), bits).map(Instruction::to_bits))
        .unwrap_or_default()
}

/// The import of an extended instruction set, such as `GLSL.std.450`, made if it is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorGetImport(
    editor: *mut spv_hone_editor_t,
    name: *const c_char,
) -> spv_hone_instruction_t {
    edit(editor, "EditorGetImport", |editor, _| {
        editor.get_import(unsafe { string(name, "the name") }?).map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// Adds a capability, an extension, an entry point, an execution mode, a string, a type, a constant or a variable.
/// It is a new one, unless the module has it and may not repeat it. `ty` is 0 for an opcode that has no result type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorAddGlobal(
    editor: *mut spv_hone_editor_t,
    opcode: u32,
    ty: spv_hone_instruction_t,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> spv_hone_instruction_t {
    edit(editor, "EditorAddGlobal", |editor, _| {
        editor
            .add_global(opcode, optional(ty), &unsafe { operands_from(operands, num_operands) }?)
            .map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// Adds an instruction before `anchor`, or at the nearest place that SPIR-V allows, with the anchor's line and scope.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorInsertBefore(
    editor: *mut spv_hone_editor_t,
    anchor: spv_hone_instruction_t,
    opcode: u32,
    ty: spv_hone_instruction_t,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> spv_hone_instruction_t {
    edit(editor, "EditorInsertBefore", |editor, _| {
        editor
            .insert_before(handle(anchor), opcode, optional(ty), &unsafe { operands_from(operands, num_operands) }?)
            .map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// As `spvHoneEditorInsertBefore`, right after `anchor`. If that is a block, at its start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorInsertAfter(
    editor: *mut spv_hone_editor_t,
    anchor: spv_hone_instruction_t,
    opcode: u32,
    ty: spv_hone_instruction_t,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> spv_hone_instruction_t {
    edit(editor, "EditorInsertAfter", |editor, _| {
        editor
            .insert_after(handle(anchor), opcode, optional(ty), &unsafe { operands_from(operands, num_operands) }?)
            .map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// Adds `if (condition) {}` before `anchor`, and gives the branch that ends the empty body.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorInsertIf(
    editor: *mut spv_hone_editor_t,
    anchor: spv_hone_instruction_t,
    condition: spv_hone_instruction_t,
) -> spv_hone_instruction_t {
    edit(editor, "EditorInsertIf", |editor, _| {
        editor.insert_if(handle(anchor), handle(condition)).map(Instruction::to_bits)
    })
    .unwrap_or_default()
}

/// Changes one operand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorSetOperand(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    index: usize,
    operand: spv_hone_operand_t,
) -> bool {
    edit(editor, "EditorSetOperand", |editor, _| {
        editor.set_operand(handle(instruction), index, unsafe { operand_from(&operand) }?)
    })
    .is_some()
}

/// Changes the opcode and all operands. A branch keeps its targets, but one with no merge instruction can become an
/// `OpKill`, a return or the like.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorRewrite(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    opcode: u32,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> bool {
    edit(editor, "EditorRewrite", |editor, _| {
        editor.rewrite(handle(instruction), opcode, &unsafe { operands_from(operands, num_operands) }?)
    })
    .is_some()
}

/// Changes the result type, of this instruction alone.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorSetType(
    editor: *mut spv_hone_editor_t,
    instruction: spv_hone_instruction_t,
    ty: spv_hone_instruction_t,
) -> bool {
    edit(editor, "EditorSetType", |editor, _| editor.set_type(handle(instruction), handle(ty))).is_some()
}

/// Makes the users of `original` use `replacement`, but for those that `replacement` does not dominate.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorReplaceUses(
    editor: *mut spv_hone_editor_t,
    original: spv_hone_instruction_t,
    replacement: spv_hone_instruction_t,
) -> bool {
    edit(editor, "EditorReplaceUses", |editor, _| editor.replace_uses(handle(original), handle(replacement))).is_some()
}

/// Removes an instruction or a function that nothing uses, with its names and decorations.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorRemove(editor: *mut spv_hone_editor_t, instruction: spv_hone_instruction_t) -> bool {
    edit(editor, "EditorRemove", |editor, _| editor.remove(handle(instruction))).is_some()
}

/// Names a result or a member, in place of any name that it had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorSetName(
    editor: *mut spv_hone_editor_t,
    target: spv_hone_instruction_t,
    member: u32,
    name: *const c_char,
) -> bool {
    edit(editor, "EditorSetName", |editor, _| {
        editor.set_name(handle(target), member_from(member), unsafe { string(name, "the name") }?)
    })
    .is_some()
}

/// Decorates a result or a member, in place of any decoration of that kind that it had.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvHoneEditorSetDecoration(
    editor: *mut spv_hone_editor_t,
    target: spv_hone_instruction_t,
    member: u32,
    decoration: u32,
    operands: *const spv_hone_operand_t,
    num_operands: usize,
) -> bool {
    edit(editor, "EditorSetDecoration", |editor, _| {
        editor.set_decoration(handle(target), member_from(member), decoration, &unsafe {
            operands_from(operands, num_operands)
        }?)
    })
    .is_some()
}

/// Takes a decoration off a result or a member, if it has that one.
#[unsafe(no_mangle)]
pub extern "C" fn spvHoneEditorRemoveDecoration(
    editor: *mut spv_hone_editor_t,
    target: spv_hone_instruction_t,
    member: u32,
    decoration: u32,
) -> bool {
    edit(editor, "EditorRemoveDecoration", |editor, _| {
        editor.remove_decoration(handle(target), member_from(member), decoration)
    })
    .is_some()
}
