//! The C++ shim spells each `Create...Pass` as a flag. This checks them with no C++ compiler.

use spirv_hone::{Optimizer, TargetEnv};

/// What `src/ffi/shim/optimizer.cpp` and `src/ffi/pass_list.rs` can make of arguments.
const WITH_ARGUMENTS: [&str; 18] = [
    "--set-spec-const-default-value=1:true 7:-2.5",
    "--set-spec-const-default-bits=1:0 7:4294967295,1",
    "--convert-to-sampled-image=0:1 2:3",
    "--eliminate-dead-code-aggressive=remove-outputs",
    "--scalar-replacement=0",
    "--scalar-replacement=4294967295",
    "--loop-fission=1",
    "--loop-fusion=2147483647",
    "--loop-unroll",
    "--loop-unroll-partial=1",
    "--reduce-load-size=1.0000000000000001e-05",
    "--struct-packing=ns::Light:std430",
    "--switch-descriptorset=0:1",
    "--modify-maximal-reconvergence=add",
    "--modify-maximal-reconvergence=remove",
    "--analyze-live-input",
    "--eliminate-dead-output-stores=;",
    "--eliminate-dead-output-stores=0,2;1",
];

#[test]
fn every_factory_names_a_pass() {
    let table = include_str!("../src/ffi/shim/factories.inc");
    let plain: Vec<&str> = table.lines().filter_map(|row| row.split('"').nth(1)).collect();
    assert_eq!(plain.len(), table.matches("FACTORY(").count());
    let refusal =
        |flag: &&str| Optimizer::new(TargetEnv::Vulkan1_1).add_flag(flag).err().map(|error| error.to_string());
    let refusals: Vec<String> = plain.iter().chain(&WITH_ARGUMENTS).filter_map(refusal).collect();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}
