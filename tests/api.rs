//! What a program may count on in the Rust API beyond its signatures.

use std::panic::{RefUnwindSafe, UnwindSafe};

use spirv_hone::*;

/// These fail by not compiling.
const _: () = {
    const fn is_shared<T: Send + Sync + Clone + Unpin>() {}
    const fn is_plain<T: Send + Sync + Clone + Unpin + UnwindSafe + RefUnwindSafe>() {}
    is_shared::<Optimizer>();
    is_plain::<Specializer>();
    is_plain::<Error>();
    is_plain::<OptimizerOptions>();
    is_plain::<ValidatorOptions>();
    is_plain::<LinkOptions>();
};

#[test]
fn an_error_offers_its_rule_and_its_instruction() {
    let text = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main"
        OpExecutionMode %main OriginLowerLeft
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"#;
    let words = assemble(text, TargetEnv::Vulkan1_0, &Default::default()).unwrap();
    let error = validate(&words, TargetEnv::Vulkan1_0, &Default::default()).unwrap_err();
    assert_eq!(error.vuid(), Some("VUID-StandaloneSpirv-OriginLowerLeft-04653"));
    assert_eq!(error.instruction(), Some("OpExecutionMode %1 OriginLowerLeft"));
}
