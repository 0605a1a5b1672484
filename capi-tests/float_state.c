// In any floating-point state, a call gives the same bytes, leaves that state alone, and runs callbacks in it.

#include <stdint.h>

#include "check.h"

// A state is a processor's registers, sticky flags included, in one number. Each of kStates is XORed into the first.
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
// MXCSR, then the x87's control word at bit 32 and its flags at bit 48.
static const uint64_t kStates[] = {
    0,
    0x040000002000, 0x080000004000, 0x0C0000006000,  // Rounding.
    0x8000, 0x40,                                    // Flush to zero, and denormals are zero.
    0x003F00001F80,                                  // Every trap.
    0x020000000000,                                  // The x87's precision.
    0x0005000000000005,                              // Raised flags.
};
static const uint64_t kFlag = 0x10;

static uint64_t get_state(void) {
  uint32_t sse;
  uint16_t control, status;
  __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2" : "=m"(sse), "=m"(control), "=m"(status));
  return sse | (uint64_t)control << 32 | (uint64_t)(status & 0x3F) << 48;
}

static void set_state(uint64_t state) {
  const uint32_t sse = (uint32_t)state;
  uint16_t x87[14];
  __asm__ volatile("fnstenv %0" : "=m"(x87));
  x87[0] = (uint16_t)(state >> 32);
  x87[2] = (uint16_t)((x87[2] & 0x7F00) | state >> 48);
  __asm__ volatile("ldmxcsr %0; fldenv %1" : : "m"(sse), "m"(x87));
}
#elif defined(_M_X64) || defined(_M_IX86)
#include <xmmintrin.h>
static const uint64_t kStates[] = {0, 0x2000, 0x4000, 0x6000, 0x8000, 0x40, 0x1F80, 0x5};
static const uint64_t kFlag = 0x10;
static uint64_t get_state(void) { return _mm_getcsr(); }
static void set_state(uint64_t state) { _mm_setcsr((unsigned)state); }
#elif defined(__GNUC__) && (defined(__aarch64__) || defined(__ARM_FP))
// Rounding, flush to zero, default NaNs, every trap, and raised flags.
static const uint64_t kStates[] = {0, 1 << 22, 2 << 22, 3 << 22, 1 << 24, 1 << 25, 0x9F00, 0x3};
static const uint64_t kFlag = 0x8;
#ifdef __aarch64__
static uint64_t get_state(void) {
  uint64_t controls, flags;
  __asm__ volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(controls), "=r"(flags));
  return controls | flags;
}
static void set_state(uint64_t state) {
  __asm__ volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(state & ~(uint64_t)0xFF), "r"(state & 0xFF));
}
#else
static uint64_t get_state(void) {
  uint32_t state;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(state));
  return state & 0x0FFFFFFF;
}
static void set_state(uint64_t state) { __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)state)); }
#endif
#else
// The library does not switch the state on other processors.
static const uint64_t kStates[] = {0};
static const uint64_t kFlag = 0;
static uint64_t get_state(void) { return 0; }
static void set_state(uint64_t state) { (void)state; }
#endif

// Its folds round up, round down, take a denormal, give one, and would divide by zero.
static const char kFolds[] =
    "OpCapability Shader\n"
    "OpMemoryModel Logical GLSL450\n"
    "OpEntryPoint Vertex %main \"main\" %out\n"
    "OpDecorate %out Location 0\n"
    "%void = OpTypeVoid\n"
    "%fn = OpTypeFunction %void\n"
    "%float = OpTypeFloat 32\n"
    "%output = OpTypePointer Output %float\n"
    "%zero = OpConstant %float 0\n"
    "%one = OpConstant %float 1\n"
    "%three = OpConstant %float 3\n"
    "%tenth = OpConstant %float 0.1\n"
    "%tiny = OpConstant %float 1e-40\n"
    "%big = OpConstant %float 3e38\n"
    "%out = OpVariable %output Output\n"
    "%main = OpFunction %void None %fn\n"
    "%entry = OpLabel\n"
    "%a = OpFDiv %float %one %three\nOpStore %out %a Volatile\n"
    "%b = OpFDiv %float %tenth %three\nOpStore %out %b Volatile\n"
    "%c = OpFMul %float %tiny %big\nOpStore %out %c Volatile\n"
    "%d = OpFDiv %float %one %big\nOpStore %out %d Volatile\n"
    "%e = OpFDiv %float %one %zero\nOpStore %out %e Volatile\n"
    "OpReturn\n"
    "OpFunctionEnd\n";

static uint64_t hosts_state;
static int callbacks;

// Also changes the state, as a callback's own arithmetic would.
static void called_back(void) {
  EXPECT(get_state() == hosts_state);
  if (++callbacks == 2) set_state(hosts_state ^= kFlag);
}

static void on_text(void* user_data, const char* text, size_t length) {
  (void)user_data, (void)text, (void)length;
  called_back();
}

static spv_result_t on_instruction(void* user_data, const spv_parsed_instruction_t* instruction) {
  (void)user_data, (void)instruction;
  called_back();
  return SPV_SUCCESS;
}

static void on_editor(void* user_data, spv_hone_editor_t* editor) {
  (void)user_data;
  called_back();
  EXPECT(spvHoneEditorFunctions(editor, NULL, 0) == 1);
  called_back();
}

static void on_words(void* user_data, const uint32_t* words, size_t count, spv_hone_output_t* output) {
  (void)user_data;
  called_back();
  spvHoneOutputSetWords(output, words, count);
  called_back();
}

#define EXPECT_QUIET(call) (EXPECT((call) == SPV_SUCCESS), EXPECT(get_state() == hosts_state))

// Assembles, optimizes and disassembles kFolds.
static spv_text fold(void) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_optimizer_t* optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_1);
  spv_binary input = NULL, output = NULL;
  spv_text text = NULL;
  spvHoneOptimizerAddEditorPass(optimizer, "editor", (spv_hone_pass_t){NULL, on_editor, NULL});
  spvHoneOptimizerAddWordsPass(optimizer, "words", (spv_hone_words_pass_t){NULL, on_words, NULL});
  spvOptimizerRegisterPerformancePasses(optimizer);
  spvHoneOptimizerSetTimeReport(optimizer, (spv_hone_writer_t){NULL, on_text});
  EXPECT_QUIET(spvTextToBinary(context, kFolds, strlen(kFolds), &input, NULL));
  EXPECT_QUIET(spvOptimizerRun(optimizer, input->code, input->wordCount, &output, NULL));
  EXPECT(callbacks > 2);
  EXPECT_QUIET(spvBinaryParse(context, NULL, output->code, output->wordCount, NULL, on_instruction, NULL));
  EXPECT_QUIET(spvBinaryToText(context, output->code, output->wordCount, 0, &text, NULL));
  spvBinaryDestroy(input);
  spvBinaryDestroy(output);
  spvOptimizerDestroy(optimizer);
  spvContextDestroy(context);
  return text;
}

int main(void) {
  const uint64_t first = get_state();
  spv_text texts[sizeof kStates / sizeof *kStates];
  const size_t count = sizeof texts / sizeof *texts;
  for (size_t at = 0; at < count; ++at) {
    set_state(first ^ kStates[at]);
    // A processor ignores the bits that it lacks.
    hosts_state = get_state();
    callbacks = 0;
    texts[at] = fold();
    set_state(first);
    EXPECT(!strcmp(texts[at]->str, texts[0]->str));
  }
  EXPECT(strstr(texts[0]->str, " 0.333333343\n"));
  for (size_t at = 0; at < count; ++at) spvTextDestroy(texts[at]);
  return finish();
}
