//! The `rspirv` feature. `rspirv` is also a parser of its own, so it checks what we write.

use rspirv::dr::{Module, load_bytes};
use rspirv::spirv::Op;
use spirv_hone::rspirv::{link, optimize, validate};
use spirv_hone::{LinkOptions, Optimizer, OptimizerOptions, TargetEnv, ValidatorOptions};

const ENV: TargetEnv = TargetEnv::Vulkan1_1;

fn lit() -> Module {
    load_bytes(include_bytes!("../examples/shaders/lit.frag.spv")).unwrap()
}

fn calls(module: &Module) -> usize {
    module.all_inst_iter().filter(|inst| inst.class.opcode == Op::FunctionCall).count()
}

#[test]
fn optimizes_a_module() {
    let optimized =
        optimize(Optimizer::new(ENV).add_flag("-O").unwrap(), &lit(), &OptimizerOptions::default()).unwrap();
    assert!(calls(&lit()) > 0);
    assert_eq!((calls(&optimized), optimized.functions.len()), (0, 1));
    validate(&optimized, ENV, &ValidatorOptions::default()).unwrap();
}

#[test]
fn rejects_an_invalid_module() {
    let mut module = lit();
    module.memory_model = None;
    assert!(validate(&module, ENV, &ValidatorOptions::default()).is_err());
}

#[test]
fn links_two_stages() {
    let vertex = load_bytes(include_bytes!("../examples/shaders/skinned.vert.spv")).unwrap();
    let linked = link(&[&vertex, &lit()], ENV, &LinkOptions::default(), &mut |warning| panic!("{warning}")).unwrap();
    assert_eq!(linked.entry_points.len(), 2);
}
