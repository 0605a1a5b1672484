// Calls spirv-hone and another Rust static library from one program.

#include "../capi-tests/check.h"

bool other_library_works(void);

int main(void) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_binary binary = NULL;
  EXPECT(spvTextToBinary(context, kShader, strlen(kShader), &binary, NULL) == SPV_SUCCESS);
  EXPECT(other_library_works());
  spvBinaryDestroy(binary);
  spvContextDestroy(context);
  return finish();
}
