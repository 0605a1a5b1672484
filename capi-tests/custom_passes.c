// Passes of a client's, through every C function for them.

#include <stdlib.h>

#include "check.h"

typedef spv_hone_instruction_t Instruction;
typedef spv_hone_operand_t Operand;

enum { OpEntryPoint = 15, OpTypeBool = 20, OpTypePointer = 32, OpVariable = 59, OpStore = 62, OpSNegate = 126,
       OpIAdd = 128, OpISub = 130, OpIMul = 132, OpReturn = 253, OpExtInst = 12 };
enum { kLocation = 30, kPrivate = 6, kSAbs = 5 };

static spv_context context;
static spv_binary input;
static char message[512], text[4096];
static int released;

static void on_message(spv_message_level_t level, const char* source, const spv_position_t* at, const char* said) {
  (void)level, (void)source, (void)at;
  snprintf(message, sizeof message, "%s", said);
}

static void release(void* user_data) { ++*(int*)user_data; }

// Runs and destroys the optimizer, and leaves the output in `text`.
static bool run(spv_optimizer_t* optimizer) {
  spv_binary output = NULL;
  spv_text made = NULL;
  message[0] = text[0] = 0;
  spvOptimizerSetMessageConsumer(optimizer, on_message);
  const bool ok = spvOptimizerRun(optimizer, input->code, input->wordCount, &output, NULL) == SPV_SUCCESS;
  if (ok) spvBinaryToText(context, output->code, output->wordCount, SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES, &made, NULL);
  if (made) snprintf(text, sizeof text, "%s", made->str);
  spvTextDestroy(made);
  spvBinaryDestroy(output);
  spvOptimizerDestroy(optimizer);
  return ok;
}

static bool edit(void (*pass)(void*, spv_hone_editor_t*)) {
  spv_optimizer_t* optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_1);
  char name[] = "mine";
  const int before = released;
  spvHoneOptimizerAddEditorPass(optimizer, name, (spv_hone_pass_t){&released, pass, release});
  name[0] = 'x';
  EXPECT(!pass || !strcmp(spvHoneOptimizerPassName(optimizer, 0), "mine"));
  const bool ok = run(optimizer);
  EXPECT(released == before + 1);
  return ok;
}

static bool on_words(void (*pass)(void*, const uint32_t*, size_t, spv_hone_output_t*)) {
  spv_optimizer_t* optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_1);
  spvHoneOptimizerAddWordsPass(optimizer, "words", (spv_hone_words_pass_t){&released, pass, release});
  spvOptimizerRegisterPassFromFlag(optimizer, "-O");
  return run(optimizer);
}

static Instruction first(spv_hone_editor_t* e, uint32_t opcode) {
  Instruction found = 0;
  spvHoneEditorFind(e, opcode, &found, 1);
  return found;
}

static void read_all(void* data, spv_hone_editor_t* e) {
  Instruction function, block, code[8] = {0}, users[2];
  Operand operands[4];
  size_t count = 0;
  uint64_t bits = 0;
  EXPECT(data == &released && spvHoneEditorFind(e, OpIAdd, NULL, 0) == 2);
  EXPECT(spvHoneEditorFunctions(e, &function, 1) == 1 && spvHoneEditorParameters(e, function, NULL, 0) == 0);
  EXPECT(spvHoneEditorBlocks(e, function, &block, 1) == 1);
  EXPECT(spvHoneEditorInstructions(e, block, code, 2) == 5 && code[1] && !code[2]);
  EXPECT(spvHoneEditorBlockOf(e, code[0]) == block && spvHoneEditorFunctionOf(e, code[0]) == function);
  EXPECT(spvHoneEditorOpcode(e, code[0]) == OpIMul && !spvHoneEditorTypeOf(e, block));
  EXPECT(spvHoneEditorDefinition(e, spvHoneEditorId(e, code[0])) == code[0]);
  EXPECT(spvHoneEditorUsers(e, code[0], users, 2) == 1 && users[0] == code[1]);
  EXPECT(spvHoneEditorOperands(e, code[0], operands, 4) == 2);
  EXPECT(spvHoneEditorOperandAt(e, code[1], 0).id == code[0]);
  EXPECT(spvHoneEditorConstantBits(e, operands[0].id, &bits) && bits == 6);
  EXPECT(spvHoneEditorConstantBits(e, operands[0].id, NULL) && !spvHoneEditorConstantBits(e, code[0], &bits));
  EXPECT(spvHoneEditorOperands(e, first(e, OpEntryPoint), operands, 4) == 4 && !strcmp(operands[2].text, "main"));
  const Instruction out = operands[3].id;
  EXPECT(!strcmp(spvHoneEditorName(e, out, SPV_HONE_NO_MEMBER), "out"));
  EXPECT(!spvHoneEditorName(e, block, SPV_HONE_NO_MEMBER));
  EXPECT(spvHoneEditorDecoration(e, out, SPV_HONE_NO_MEMBER, kLocation, operands, 4, &count));
  EXPECT(count == 1 && operands[0].literal == 3);
  EXPECT(!spvHoneEditorDecoration(e, block, SPV_HONE_NO_MEMBER, kLocation, NULL, 0, NULL));
  EXPECT(!spvHoneEditorHasFailed(e));
}

static void change_all(void* data, spv_hone_editor_t* e) {
  (void)data;
  Instruction sums[2];
  spvHoneEditorFind(e, OpIAdd, sums, 2);
  const Instruction square = first(e, OpIMul), out = first(e, OpVariable), type = spvHoneEditorTypeOf(e, square);
  const Instruction nine = spvHoneEditorGetConstant(e, type, 9), glsl = spvHoneEditorGetImport(e, "GLSL.std.450");
  EXPECT(spvHoneEditorRemove(e, sums[1]));
  EXPECT(spvHoneEditorSetOperand(e, square, 1, (Operand){.id = nine}));
  EXPECT(spvHoneEditorRewrite(e, sums[0], OpISub, (Operand[]){{.id = square}, {.id = nine}}, 2));
  const Operand call[] = {{.id = glsl}, {.literal = kSAbs}, {.id = sums[0]}};
  const Instruction size = spvHoneEditorInsertAfter(e, sums[0], OpExtInst, type, call, 3);
  EXPECT(spvHoneEditorReplaceUses(e, sums[0], size) && spvHoneEditorSetName(e, size, SPV_HONE_NO_MEMBER, "size"));
  EXPECT(spvHoneEditorRemoveDecoration(e, out, SPV_HONE_NO_MEMBER, kLocation));
  EXPECT(spvHoneEditorSetDecoration(e, out, SPV_HONE_NO_MEMBER, kLocation, &(Operand){.literal = 8}, 1));

  const Operand pointer[] = {{.literal = kPrivate}, {.id = type}};
  const Instruction global = spvHoneEditorAddGlobal(e, OpVariable, spvHoneEditorTypeOf(e, out), pointer, 1);
  EXPECT(spvHoneEditorSetType(e, global, spvHoneEditorGetType(e, OpTypePointer, pointer, 2)));
  const Instruction yes = spvHoneEditorGetConstant(e, spvHoneEditorGetType(e, OpTypeBool, NULL, 0), 1);
  const Instruction end = spvHoneEditorInsertIf(e, first(e, OpReturn), yes);
  EXPECT(spvHoneEditorInsertBefore(e, end, OpStore, 0, (Operand[]){{.id = global}, {.id = nine}}, 2));
}

static int misuse;
static spv_hone_editor_t* old_editor;
static Instruction old_handle;

static const char* const kReasons[] = {
    "mine: spvHoneEditorRemove: OpIMul %", "a handle is null", "has been removed", "is not from this run",
    "is not from this run", "is not from this run", "is not the one that this call", "is not the one that this call",
    "ends before", "is a null pointer", "is a null pointer", "not UTF-8", "has no operand 2", "mine: no luck",
};

static void misbehave(void* data, spv_hone_editor_t* e) {
  (void)data;
  const Instruction square = first(e, OpIMul), store = first(e, OpStore), type = spvHoneEditorTypeOf(e, square);
  switch (misuse) {
    case 0: EXPECT(!spvHoneEditorRemove(e, square)); break;
    case 1: EXPECT(!spvHoneEditorOpcode(e, 0)); break;
    case 2: EXPECT(spvHoneEditorRemove(e, store) && !spvHoneEditorOpcode(e, store)); break;
    case 3: EXPECT(!spvHoneEditorOpcode(e, old_handle)); break;
    case 4: EXPECT(!spvHoneEditorOpcode(e, square + 100000)); break;
    case 5: EXPECT(!spvHoneEditorOpcode(e, spvHoneEditorId(e, square) | (Instruction)~0u << 32)); break;
    case 6: EXPECT(!first(old_editor, OpIMul)); break;
    case 7: EXPECT(!first(NULL, OpIMul)); break;
    case 8: EXPECT(!spvHoneEditorInsertBefore(e, store, OpSNegate, type, NULL, 0)); break;
    case 9: EXPECT(!spvHoneEditorInsertBefore(e, store, OpSNegate, type, NULL, 1)); break;
    case 10: EXPECT(!spvHoneEditorFunctions(e, NULL, 1)); break;
    case 11: EXPECT(!spvHoneEditorSetName(e, square, SPV_HONE_NO_MEMBER, "\xFF")); break;
    case 12: EXPECT(!spvHoneEditorOperandAt(e, square, 2).id); break;
    default: spvHoneEditorFail(e, "no luck");
  }
  EXPECT(spvHoneEditorHasFailed(e) && !first(e, OpIMul));
  old_editor = e, old_handle = square;
}

static void nest(void* data, spv_hone_editor_t* e) {
  (void)data;
  const Instruction square = first(e, OpIMul);
  EXPECT(edit(read_all));
  --released;
  EXPECT(spvHoneEditorOpcode(e, square) == OpIMul);
}

// Makes the constant 6 a 5.
static void five(void* data, const uint32_t* words, size_t count, spv_hone_output_t* output) {
  (void)data;
  uint32_t* copy = memcpy(malloc(4 * count), words, 4 * count);
  for (size_t at = 5; at < count; at += copy[at] >> 16) {
    if (copy[at] == (4 << 16 | 43)) copy[at + 3] = 5;
  }
  spvHoneOutputSetWords(output, copy, count);
  free(copy);
}

static void by_case(void* data, const uint32_t* words, size_t count, spv_hone_output_t* output) {
  (void)data;
  if (misuse == 1) spvHoneOutputSetWords(output, words, count - 1);
  if (misuse == 2) spvHoneOutputFail(output, "no luck");
  if (misuse == 3) first((spv_hone_editor_t*)output, OpIMul);
}

int main(void) {
  context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  if (spvTextToBinary(context, kShader, strlen(kShader), &input, NULL) != SPV_SUCCESS) return 1;

  EXPECT(edit(read_all) && edit(nest));
  EXPECT(edit(change_all));
  EXPECT(strstr(text, "OpIMul %int %int_6 %int_9") && strstr(text, "OpISub") && !strstr(text, "OpIAdd"));
  EXPECT(strstr(text, "OpStore %out %size") && strstr(text, "Location 8") && strstr(text, "OpBranchConditional %true"));

  for (misuse = 0; misuse < (int)(sizeof kReasons / sizeof *kReasons); ++misuse) {
    EXPECT(!edit(misbehave));
    if (!strstr(message, kReasons[misuse])) printf("misuse %d: %s\n", misuse, message), ++failures;
  }
  EXPECT(!first(old_editor, OpIMul) && spvHoneEditorHasFailed(old_editor));
  EXPECT(!edit(NULL) && strstr(message, "null pointer"));
  const int before = released;
  spvHoneOptimizerAddEditorPass(NULL, "none", (spv_hone_pass_t){&released, read_all, release});
  EXPECT(released == before + 1);

  EXPECT(on_words(five) && strstr(text, "OpStore %out %int_30"));
  EXPECT((misuse = 0, on_words(by_case)) && strstr(text, "OpStore %out %int_42"));
  EXPECT((misuse = 1, !on_words(by_case)) && strstr(message, "after words: "));
  EXPECT((misuse = 2, !on_words(by_case)) && !strcmp(message, "words: no luck"));
  EXPECT((misuse = 3, !on_words(by_case)) && strstr(message, "is not the one"));
  EXPECT(released == before + 6);

  spvBinaryDestroy(input);
  spvContextDestroy(context);
  return finish();
}
