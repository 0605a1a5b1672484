// What the test programs share: an expectation that counts its failures, and a small valid module.

#ifndef CAPI_TESTS_CHECK_H_
#define CAPI_TESTS_CHECK_H_

#include <stdio.h>
#include <string.h>

#include "spirv-hone/hone.h"

static int failures = 0;

#define EXPECT(x) ((x) ? (void)0 : (void)(printf("%s:%d: expected %s\n", __FILE__, __LINE__, #x), ++failures))

// The exit status.
static inline int finish(void) {
  EXPECT(spvHoneCaughtPanicCount() == 0);
  return failures != 0;
}

// Computes 42 and outputs it. It has 20 instructions.
static const char kShader[] =
    "OpCapability Shader\n"
    "OpMemoryModel Logical GLSL450\n"
    "OpEntryPoint Vertex %main \"main\" %out\n"
    "OpName %out \"out\"\n"
    "OpDecorate %out Location 3\n"
    "%void = OpTypeVoid\n"
    "%fn = OpTypeFunction %void\n"
    "%int = OpTypeInt 32 1\n"
    "%output = OpTypePointer Output %int\n"
    "%six = OpConstant %int 6\n"
    "%seven = OpSpecConstant %int 7\n"
    "%out = OpVariable %output Output\n"
    "%main = OpFunction %void None %fn\n"
    "%entry = OpLabel\n"
    "%square = OpIMul %int %six %six\n"
    "%sum = OpIAdd %int %square %six\n"
    "%unused = OpIAdd %int %seven %seven\n"
    "OpStore %out %sum\n"
    "OpReturn\n"
    "OpFunctionEnd\n";

// Passes on the output of `kShader`.
static const char kNextStage[] =
    "OpCapability Shader\n"
    "OpMemoryModel Logical GLSL450\n"
    "OpEntryPoint Fragment %main \"main\" %in %out\n"
    "OpExecutionMode %main OriginUpperLeft\n"
    "OpDecorate %in Location 3\n"
    "OpDecorate %in Flat\n"
    "OpDecorate %out Location 0\n"
    "%void = OpTypeVoid\n"
    "%fn = OpTypeFunction %void\n"
    "%int = OpTypeInt 32 1\n"
    "%input = OpTypePointer Input %int\n"
    "%output = OpTypePointer Output %int\n"
    "%in = OpVariable %input Input\n"
    "%out = OpVariable %output Output\n"
    "%main = OpFunction %void None %fn\n"
    "%entry = OpLabel\n"
    "%value = OpLoad %int %in\n"
    "OpStore %out %value\n"
    "OpReturn\n"
    "OpFunctionEnd\n";

#endif  // CAPI_TESTS_CHECK_H_
