//! What `--analyze-live-input` reports, which no fixture can see.

use spirv_hone::{AssembleOptions, Event, Optimizer, OptimizerOptions, TargetEnv, assemble};

/// Each vertex has a block of a `dvec4` at 2, a `vec4[3]` at 10 and a `vec4` after it, and a point size.
const SHADER: &str = r#"
    OpCapability Tessellation
    OpCapability Float64
    OpMemoryModel Logical GLSL450
    OpEntryPoint TessellationEvaluation %main "main" %blocks %sizes
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Location 2
    OpMemberDecorate %Block 1 Location 10
    OpDecorate %sizes BuiltIn PointSize
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %double = OpTypeFloat 64
    %vec4 = OpTypeVector %float 4
    %dvec4 = OpTypeVector %double 4
    %u0 = OpConstant %uint 0
    %u1 = OpConstant %uint 1
    %u2 = OpConstant %uint 2
    %u3 = OpConstant %uint 3
    %any = OpSpecConstant %uint 0
    %Array = OpTypeArray %vec4 %u3
    %Block = OpTypeStruct %dvec4 %Array %vec4
    %Blocks = OpTypeArray %Block %u3
    %Sizes = OpTypeArray %float %u3
    %to_blocks = OpTypePointer Input %Blocks
    %to_sizes = OpTypePointer Input %Sizes
    %to_part = OpTypePointer Input TYPE
    %blocks = OpVariable %to_blocks Input
    %sizes = OpVariable %to_sizes Input
    %main = OpFunction %void None %fn
    %entry = OpLabel
    %part = OpAccessChain %to_part %blocks INDEXES
    %value = OpLoad TYPE %part
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn a_load_makes_live_just_the_locations_that_it_may_read() {
    const POINT_SIZE: u32 = 1;
    let env = TargetEnv::Universal1_6;
    let cases: [(&str, &str, &[u32]); 6] = [
        ("%dvec4", "%any %u0", &[2, 3]),
        ("%double", "%u1 %u0 %u2", &[3]),
        ("%vec4", "%u2 %u1 %u1", &[11]),
        ("%float", "%u0 %u1 %any %u3", &[10, 11, 12]),
        ("%vec4", "%u0 %u2", &[13]),
        ("%Blocks", "", &[2, 3, 10, 11, 12, 13]),
    ];
    for (ty, indexes, expected) in cases {
        let text = SHADER.replace("TYPE", ty).replace("INDEXES", indexes);
        let words = assemble(&text, env, &AssembleOptions::default()).unwrap();
        let mut reports = Vec::new();
        let mut observer = |event: Event<'_>| {
            if let Event::LiveInputs { locations, builtins } = event {
                reports.push((locations.to_vec(), builtins.to_vec()));
            }
        };
        let mut optimizer = Optimizer::new(env);
        optimizer.add_flag("--analyze-live-input").unwrap();
        assert_eq!(optimizer.run_with(&words, &OptimizerOptions::default(), &mut observer).unwrap(), words);
        assert_eq!(reports, [(expected.to_vec(), vec![POINT_SIZE])], "through {indexes}");
    }
}
