//! The steps that only legalization has. It is given an invalid module, so what they leave may be invalid too.

use super::driver::{FunctionStep, ModuleStep, Needs, Pipeline};
use super::steps::DEAD_GLOBALS;
use crate::TargetEnv;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::{Ir, Nops};
use crate::passes::control::merge_blocks::{merge_blocks, merge_empty_blocks};
use crate::passes::interface::lists;
use crate::passes::locals::choices;
use crate::passes::resources::{multidim_arrays, storage_class, texel_pointers};
use crate::passes::{features, legalize, metadata};
use crate::validate::validate_leniently;

pub static NARROW_CHOICES: FunctionStep = FunctionStep {
    name: "narrow-choices",
    help: "Takes out of phis and selects the handles and the parts on which all ways agree.",
    needs: Needs::Nothing,
    run: |pipeline, ir, func| {
        if ir.may_have([Op::Phi, Op::Select]) {
            choices::narrow(ir, func, &mut pipeline.engines.splitter.budget);
        }
    },
};

pub static UNROLL_NEEDED: FunctionStep = FunctionStep {
    name: "unroll-needed",
    help: "Unrolls the loops whose counters choose a resource, or make an operand that must be a constant.",
    needs: Needs::Loops,
    run: |pipeline, ir, func| {
        // Until the rest has settled, the need may yet fold away.
        if pipeline.wants_another_round {
            return;
        }
        let (engines, loops) = (&mut *pipeline.engines, legalize::needed_loops(ir, func));
        if !loops.is_empty() && engines.unroller.run_needed(ir, func, &engines.folder, loops) {
            engines.branches.fold(ir, func);
            merge_blocks(ir, func);
            pipeline.wants_another_round = true;
        }
    },
};

pub static MERGE_EMPTY_BLOCKS: FunctionStep = FunctionStep {
    name: "merge-empty-blocks",
    help: "Joins a block to its only successor, where one of the two has no code.",
    needs: Needs::Branches,
    run: |_, ir, func| merge_empty_blocks(ir, func),
};

pub static TEXEL_IMAGES: ModuleStep = ModuleStep {
    name: "texel-images",
    help: "Lets each texel pointer into a copied image take the image itself, so that the copy can leave memory.",
    run: |_, ir| {
        texel_pointers::take_images(ir);
        Ok(())
    },
};

pub static RESOLVE_CHOICES: ModuleStep = ModuleStep {
    name: "resolve-choices",
    help: "Makes each use of a chosen resource once for each resource that it may be.",
    run: |_, ir| {
        legalize::resolve_choices(ir);
        Ok(())
    },
};

pub static TEXEL_ADDRESSES: ModuleStep = ModuleStep {
    name: "texel-addresses",
    help: "Gives those texel pointers the address that their image was loaded from.",
    run: |_, ir| {
        if ir.may_have([Op::ImageTexelPointer]) {
            texel_pointers::take_addresses(ir);
        }
        Ok(())
    },
};

pub static STORAGE_CLASSES: ModuleStep = ModuleStep {
    name: "storage-classes",
    help: "Gives pointers the storage classes and types of their variables.",
    run: |_, ir| {
        storage_class::fix(ir);
        ir.settle()
    },
};

pub static INTERPOLANTS: ModuleStep = ModuleStep {
    name: "interpolants",
    help: "Gives each interpolation function the pointer to its input.",
    run: |_, ir| {
        legalize::fix_interpolants(ir);
        ir.settle()
    },
};

pub static FLATTEN_ARRAYS: ModuleStep = ModuleStep {
    name: "flatten-arrays",
    help: "Turns each array of arrays of resources into one array.",
    run: |_, ir| multidim_arrays::flatten(ir),
};

pub static INTERLOCKS: ModuleStep = ModuleStep {
    name: "interlocks",
    help: "Makes a fragment shader begin and end its interlock once.",
    run: |pipeline, ir| {
        ir.settle()?;
        features::interlock::run(ir, pipeline.run)
    },
};

pub static FORWARD_REFERENCES: ModuleStep = ModuleStep {
    name: "forward-references",
    help: "Gives each non-semantic instruction the opcode that its forward references call for.",
    run: |pipeline, ir| {
        ir.settle()?;
        metadata::fix_opextinst_opcodes(ir, pipeline.run)
    },
};

pub static INTERFACE: ModuleStep = ModuleStep {
    name: "interface",
    help: "Makes each entry point list the variables that its code uses.",
    run: |pipeline, ir| {
        if pipeline.run.preserve_interface {
            lists::complete(ir);
            return trim_illegal_interface(pipeline, ir);
        }
        lists::trim(ir);
        Ok(())
    },
};

pub static LEFTOVERS: ModuleStep = ModuleStep {
    name: "leftovers",
    help: "Fails if a resource that is left in a variable, a phi or a select makes the module invalid.",
    run: |pipeline, ir| legalize::report_leftovers(ir, pipeline.run),
};

/// A front end also declares inputs and outputs that Vulkan forbids, and counts on their being unused. Being legal
/// comes before preserving those.
fn trim_illegal_interface(pipeline: &mut Pipeline, ir: &mut Ir) -> Result<()> {
    let mut trimmed = ir.copy();
    lists::trim(&mut trimmed);
    if trimmed.edits() == ir.edits() {
        return Ok(());
    }
    let (env, rules) = (pipeline.run.env, &pipeline.run.options.validator);
    let env = if env.is_vulkan() { env } else { TargetEnv::Vulkan1_4 };
    let check = |ir: &mut Ir| ir.settle().and_then(|()| validate_leniently(&ir.write(Nops::Skip), env, rules));
    if let Err(error) = check(ir) {
        (DEAD_GLOBALS.run)(pipeline, &mut trimmed)?;
        if check(&mut trimmed).is_ok() {
            ir.take_over(trimmed);
            pipeline.run.warn(format_args!(
                "unused variables leave the interface, as with them the module is invalid: {error}"
            ));
        }
    }
    Ok(())
}
