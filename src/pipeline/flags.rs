//! Every flag, with its help and what it runs. `--help` and `docs/passes.md` come from here.

use std::sync::Arc;

use super::driver::{Recipe, StepLimits};
use super::engines::Engines;
use super::{recipes, steps};
use crate::error::Result;
use crate::ir::Ir;
use crate::passes::resources::split_descriptors::{self, Split};
use crate::passes::{
    Action, Keep, Run, calls, control, dead, features, interface, legalize, locals, loops, metadata, number, positive,
    precision, resources, values,
};

type Plain = fn(&mut Ir, &mut Run) -> Result<()>;
type OnEngines = fn(&mut Ir, &mut Run, &mut Engines) -> Result<()>;
/// A pass that uses the engines, with its argument bound.
pub type EngineAction = Arc<dyn Fn(&mut Ir, &mut Run, &mut Engines) -> Result<()> + Send + Sync>;
/// From the text after `=`, if there is one, to a pass; or what the text should have been.
type Parse<T> = fn(Option<&str>) -> Result<T, String>;
type Set = fn(&mut Settings, Option<&str>) -> Result<(), String>;

/// What the flags that are no pass have set. It holds wherever they stand in the list.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub peeling_threshold: Option<u32>,
    pub limits: StepLimits,
}

#[derive(Clone, Copy)]
pub enum Body {
    Recipe(&'static Recipe),
    Plain(Plain),
    /// It leaves the code as it is, and only changes what describes it.
    OnMetadata(Plain),
    CompactIds,
    OnEngines(OnEngines),
    WithArgument(Parse<Action>),
    /// What it does without an argument, and with one.
    WithOptionalArgument(OnEngines, Parse<EngineAction>),
    Setting(Set),
}

/// A pass, a recipe or a setting that [`crate::Optimizer::add_flag`] takes.
#[derive(Clone, Copy)]
pub struct PassInfo {
    pub(super) flag: &'static str,
    usage: &'static str,
    pub(super) body: Body,
    help: &'static str,
}

impl PassInfo {
    /// The flag without its dashes: `ccp`, or `O`.
    pub fn flag(&self) -> &'static str {
        self.flag
    }

    /// How to write its argument, such as `[=<limit>]`; empty if it takes none.
    pub fn argument(&self) -> &'static str {
        self.usage
    }

    /// What it does, in a sentence or two.
    pub fn help(&self) -> &'static str {
        self.help
    }
}

impl std::fmt::Debug for PassInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PassInfo").field("flag", &self.flag).finish_non_exhaustive()
    }
}

/// Every pass, recipe and setting.
pub fn passes() -> impl Iterator<Item = PassInfo> {
    PASSES.iter().copied()
}

const fn row(flag: &'static str, usage: &'static str, body: Body, help: &'static str) -> PassInfo {
    PassInfo { flag, usage, body, help }
}

const fn recipe(flag: &'static str, recipe: &'static Recipe, help: &'static str) -> PassInfo {
    row(flag, "", Body::Recipe(recipe), help)
}

const fn pass(flag: &'static str, run: Plain, help: &'static str) -> PassInfo {
    row(flag, "", Body::Plain(run), help)
}

const fn on_metadata(flag: &'static str, run: Plain, help: &'static str) -> PassInfo {
    row(flag, "", Body::OnMetadata(run), help)
}

const fn on_engines(flag: &'static str, run: OnEngines, help: &'static str) -> PassInfo {
    row(flag, "", Body::OnEngines(run), help)
}

const fn with_argument(flag: &'static str, usage: &'static str, parse: Parse<Action>, help: &'static str) -> PassInfo {
    row(flag, usage, Body::WithArgument(parse), help)
}

const fn optional(
    flag: &'static str,
    usage: &'static str,
    (plain, parse): (OnEngines, Parse<EngineAction>),
    help: &'static str,
) -> PassInfo {
    row(flag, usage, Body::WithOptionalArgument(plain, parse), help)
}

const SPLIT_AGGREGATES: (OnEngines, Parse<EngineAction>) = (
    |ir, run, e| locals::named::split_aggregates(ir, run, &mut e.splitter, u32::MAX),
    |argument| {
        let limit = Some(number::<u32>(argument, None)?).filter(|&limit| limit != 0).unwrap_or(u32::MAX);
        Ok(Arc::new(move |ir, run, e| locals::named::split_aggregates(ir, run, &mut e.splitter, limit)))
    },
);

const REMOVE_DEAD_CODE: (OnEngines, Parse<EngineAction>) = (
    |ir, run, e| remove_dead_code(ir, e, run.keep()),
    |argument| match argument {
        Some("remove-outputs") => {
            Ok(Arc::new(|ir, run, e| remove_dead_code(ir, e, Keep { outputs: false, ..run.keep() })))
        }
        _ => Err("it can only be remove-outputs".into()),
    },
);

const REDUCE_LOADS: (OnEngines, Parse<EngineAction>) = (
    |ir, _, _| values::load_size::reduce(ir, 0.9),
    |argument| {
        let share = values::load_size::parse(argument)?;
        Ok(Arc::new(move |ir, _, _| values::load_size::reduce(ir, share)))
    },
);

fn remove_dead_code(ir: &mut Ir, e: &mut Engines, keep: Keep) -> Result<()> {
    dead::named::aggressive(ir, &mut e.branches, &mut e.dead_code, &mut e.dead_globals, keep)?;
    e.has_left_nothing = e.dead_code.cleaned.is_some();
    Ok(())
}

fn skip_steps(settings: &mut Settings, argument: Option<&str>) -> Result<(), String> {
    let names = || steps::steps().map(|step| step.name());
    let known = |wanted: &str| names().find(|&name| name == wanted);
    let skipped: Option<Vec<&str>> = argument.and_then(|list| list.split(',').map(known).collect());
    settings
        .limits
        .skipped
        .extend(skipped.ok_or_else(|| format!("the steps are {}", names().collect::<Vec<_>>().join(", ")))?);
    Ok(())
}

#[rustfmt::skip]
pub static PASSES: &[PassInfo] = &[
    // Recipes.
    recipe("O", &recipes::PERFORMANCE,
        "Optimizes for speed: inlines every call, turns variables into values, folds, unrolls hinted loops and removes dead code."),
    recipe("Os", &recipes::SIZE,
        "Optimizes for size: as -O, but inlines and unrolls only where that leaves less code."),
    recipe("legalize-hlsl", &recipes::LEGALIZE,
        "Turns an HLSL front end's raw output into valid Vulkan SPIR-V."),
    row("skip-step", "=<name>[,<name>]...", Body::Setting(skip_steps),
        "Leaves these steps out of -O and -Os."),
    row("max-steps", "=<n>", Body::Setting(|set, n| number(n, None).map(|n| set.limits.most = Some(n))),
        "Stops -O and -Os after <n> steps in all, with a valid module. --time-report and --print-all number the steps."),

    // Functions and control flow.
    on_engines("inline-entry-points-exhaustive", |ir, run, e| calls::named::inline_all(ir, run, &mut e.inliner),
        "Inlines every call that an entry point or an export can reach, but for functions that are DontInline, are recursive, \
         or return from inside a construct. For those that return so, put --merge-return first."),
    on_engines("inline-entry-points-opaque", |ir, run, e| calls::named::inline_opaque(ir, run, &mut e.inliner),
        "Inlines each call that takes or returns an image or a sampler, or something that holds one."),
    on_engines("merge-return", |ir, run, e| calls::named::merge_returns(ir, run, &mut e.branches, &mut e.ssa),
        "Gives each function a single return, at its end."),
    pass("wrap-opkill", calls::named::wrap_aborts,
        "Where a continue construct can call a function, moves its OpKill into a function of its own, so the rest can be inlined."),
    on_engines("eliminate-dead-branches", |ir, _, e| control::named::fold_branches(ir, &mut e.branches),
        "Turns branches on constants into plain ones, and removes the blocks and constructs that this leaves unused."),
    on_engines("cfg-cleanup", |ir, _, e| control::named::prune_blocks(ir, &mut e.branches),
        "Removes unreachable blocks."),
    pass("merge-blocks", control::named::merge_blocks,
        "Joins each block to its only successor, where that has no other predecessor."),
    pass("if-conversion", control::named::select_phis,
        "Turns the phis that end an if into OpSelect, where both values are at hand."),

    // Variables and memory.
    pass("private-to-local", locals::named::private_to_local,
        "Makes a Private variable local to the one function that uses it, unless its value must last from call to call."),
    optional("scalar-replacement", "[=<limit>]", SPLIT_AGGREGATES,
        "Splits local structs and arrays of at most <limit> parts into a variable for each part. 0, the default, is no limit."),
    on_engines("convert-local-access-chains", |ir, _, e| locals::named::expand_chains(ir, &mut e.ssa),
        "Turns loads and stores through constant access chains into whole loads and stores of the local, with extracts and inserts."),
    on_engines("eliminate-local-single-block", |ir, _, e| values::named::forward_in_blocks(ir, &mut e.numbering),
        "Within each block, replaces loads of locals by the value last stored or loaded, and removes overwritten stores."),
    on_engines("eliminate-local-single-store", |ir, run, e| locals::named::promote_single_stores(ir, run, &mut e.ssa),
        "Replaces the loads of each local that is stored once by the stored value."),
    on_engines("ssa-rewrite", |ir, run, e| locals::named::promote(ir, run, &mut e.ssa),
        "Turns locals that are only loaded and stored whole into SSA values and phis."),
    on_engines("eliminate-local-multi-store", |ir, run, e| locals::named::promote(ir, run, &mut e.ssa),
        "Another name for --ssa-rewrite."),
    on_engines("copy-propagate-arrays", |ir, _, e| locals::named::propagate_copies(ir, &mut e.copies),
        "Where a local aggregate is a copy of memory that does not change, reads that memory instead."),
    on_engines("redundancy-elimination", |ir, _, e| values::named::number_values(ir, &mut e.numbering),
        "Replaces each value by an earlier one that is computed the same way."),
    on_engines("local-redundancy-elimination", |ir, _, e| values::named::number_values_in_blocks(ir, &mut e.numbering),
        "As --redundancy-elimination, within each block."),

    // Dead code.
    pass("eliminate-dead-variables", dead::variables::run,
        "Removes global variables that no code and no entry point mentions."),
    on_engines("eliminate-dead-members", |ir, _, e| dead::named::members(ir, &mut e.dead_members),
        "Removes struct members that are never read. The others keep their offsets; storage buffers, inputs and \
         outputs stay whole."),
    optional("eliminate-dead-code-aggressive", "[=remove-outputs]", REMOVE_DEAD_CODE,
        "Removes the code, functions and globals that no result depends on. Unused outputs stay, unless remove-outputs is given."),
    pass("eliminate-dead-functions", dead::named::functions,
        "Removes the functions that no entry point or export needs."),
    on_engines("vector-dce", |ir, _, e| dead::named::lanes(ir, &mut e.dead_code),
        "Removes the computation of the parts of vectors and aggregates that nothing uses."),
    on_engines("eliminate-dead-inserts", |ir, _, e| dead::named::inserts(ir, &mut e.dead_code),
        "As --vector-dce, in the functions that have an OpCompositeInsert."),

    // Values and constants.
    on_engines("simplify-instructions", |ir, _, e| values::named::simplify(ir, &mut e.folder),
        "Folds constants, and replaces instructions by simpler ones that give the same value."),
    on_engines("eliminate-insert-extract", |ir, _, e| values::named::simplify(ir, &mut e.folder),
        "Another name for --simplify-instructions."),
    on_engines("ccp", |ir, _, e| values::named::propagate_constants(ir, &mut e.ccp, &mut e.folder),
        "Replaces the values that are constant along every path that can run. It leaves branches as they are."),
    pass("strength-reduction", values::strength::run, "Turns multiplication by a power of two into a shift."),
    pass("combine-access-chains", values::access_chains::combine,
        "Joins each access chain with the one that gives its base."),
    optional("reduce-load-size", "[=<share>]", REDUCE_LOADS,
        "Loads only the extracted parts of a uniform or input aggregate, if they are less than this share of it. The default is 0.9."),
    with_argument("set-spec-const-default-value", "=<id>:<value> ...", values::specialization::set_values,
        "Sets the defaults of specialization constants by SpecId. Values are written as in assembly, or as true and false. \
         Data has commas between its elements."),
    with_argument("set-spec-const-default-bits", "=<id>:<word>[,<word>] ...", values::specialization::set_bits,
        "Sets the defaults of specialization constants by SpecId, from their 32-bit words, the low one first."),
    pass("freeze-spec-const", values::specialization::freeze,
        "Makes each specialization constant that has a default value a plain constant with that value."),
    pass("fold-spec-const-op-composite", values::specialization::fold,
        "Makes a plain constant of each specialization operation or composite whose value is fixed."),
    pass("unify-const", values::constants::unify, "Keeps one of each set of equal constants that have no decorations."),
    pass("eliminate-dead-const", values::constants::eliminate_dead,
        "Removes the constants and specialization constants that nothing uses."),

    // Loops.
    on_engines("loop-unroll", |ir, run, e| loops::named::unroll(ir, run, &mut e.unroller, &mut e.folder),
        "Unrolls each loop that has an Unroll hint and a known trip count."),
    with_argument("loop-unroll-partial", "=<factor>", loops::named::unroll_partially,
        "Gives each loop that has an Unroll hint <factor> copies of its body."),
    pass("loop-invariant-code-motion", loops::named::hoist,
        "Computes before a loop the values that are the same in all its iterations."),
    pass("loop-unswitch", loops::named::unswitch,
        "Takes a uniform branch that never changes out of its loop, with a copy of the loop for each way."),
    pass("loop-peeling", loops::named::peel,
        "Gives a loop's first or last iterations a loop of their own, where that removes a branch."),
    row("loop-peeling-threshold", "=<instructions>", Body::Setting(|set, n| positive(n).map(|n| set.peeling_threshold = Some(n))),
        "The most instructions that --loop-peeling lets the peeled iterations have in all. The default is 1000."),
    with_argument("loop-fission", "=<registers>", loops::named::fission,
        "Splits innermost loops that hold more than <registers> values at once, where no order that matters changes."),
    with_argument("loop-fusion", "=<registers>", loops::named::fusion,
        "Joins neighbouring loops that count alike, if together they hold at most <registers> values at once."),
    pass("code-sink", values::sink::run,
        "Moves loads of read-only memory, and access chains, down to the blocks that use them."),

    // Descriptors and resources.
    pass("fix-storage-class", resources::fix_storage_class,
        "Gives pointers, and the values loaded through them, the storage classes and types of their variables."),
    pass("interpolate-fixup", legalize::interpolate_fixup,
        "Where an InterpolateAt instruction takes a loaded input, gives it the input's pointer. Also resolves chosen resources, as --legalize-hlsl does."),
    pass("legalize-multidim-array", resources::flatten_arrays,
        "Turns each array of arrays of resources into one array. Run --combine-access-chains first."),
    pass("fix-func-call-param", resources::call_arguments::fix,
        "Passes a new variable in place of each access chain that is an argument, copying in and out."),
    pass("descriptor-scalar-replacement", |ir, run| split_descriptors::split(ir, run, Split::Both),
        "Splits each array or struct of resources into one variable for each part, at consecutive bindings. \
         Indexes must be constants."),
    pass("descriptor-composite-scalar-replacement", |ir, run| split_descriptors::split(ir, run, Split::Structs),
        "As --descriptor-scalar-replacement, for structs and arrays of structs only."),
    pass("descriptor-array-scalar-replacement", |ir, run| split_descriptors::split(ir, run, Split::Arrays),
        "As --descriptor-scalar-replacement, for arrays only."),
    pass("replace-desc-array-access-using-var-index", resources::variable_index::replace,
        "Turns each use of a descriptor array at a variable index into a switch over constant indexes."),
    with_argument("convert-to-sampled-image", "=<set>:<binding> ...", resources::combine_samplers::parse,
        "Turns the image at each listed binding, with the sampler there if any, into a sampled image."),
    pass("split-combined-image-sampler", resources::split_samplers::split,
        "Splits each variable and parameter that is a sampled image into an image and a sampler, at the same binding."),
    pass("resolve-binding-conflicts", resources::bindings::resolve_conflicts,
        "Raises binding numbers, a sampler's before an image's, until no entry point uses two variables at one binding."),
    with_argument("switch-descriptorset", "=<from>:<to>", resources::bindings::parse_switch,
        "Moves every variable of one descriptor set to another."),
    with_argument("remap-bindings", "=<set>:<binding>=<set>:<binding>[,...]", resources::move_bindings::parse_remap,
        "Moves descriptors, all at once, so two can swap. It fails if one is missing, or if its new place is taken."),
    with_argument("shift-bindings", "=<set>:<n>", resources::move_bindings::parse_shift,
        "Adds <n>, which may be negative, to each binding of a set. It fails if the set has none."),
    with_argument("uniform-to-push-constant", "=<set>:<binding>", resources::push_constant::parse,
        "Turns a uniform block into the push constants, with the same offsets. It fails if the module has some already."),
    with_argument("struct-packing", "=<name>:<rule>", resources::struct_packing::parse,
        "Gives the named struct's members the lowest offsets that the rule allows: std140, std430, scalar, any of \
         these with EnhancedLayout after it, hlslCbuffer or hlslCbufferPackOffset."),
    pass("convert-to-untyped", resources::untyped::convert,
        "Makes pointers into explicitly laid out memory untyped, as in SPV_KHR_untyped_pointers."),

    // Entry points and stage interfaces.
    with_argument("rename-entry-point", "=<old>:<new>", interface::entry_points::parse_rename,
        "Renames an entry point. It fails if there is none, or if another of its stage has the new name."),
    with_argument("keep-entry-point", "=<name>", interface::entry_points::parse_keep,
        "Removes the other entry points, and the functions and globals that this one does not need. Capabilities stay, \
         for --trim-capabilities."),
    pass("remove-unused-interface-variables", interface::remove_unused_variables,
        "Makes each entry point list just the variables that its code uses. The stage may then not match others."),
    pass("eliminate-dead-input-components", interface::components::vertex_inputs,
        "Cuts unused trailing elements and members off a vertex shader's inputs."),
    pass("eliminate-dead-input-components-unsafe", interface::components::inputs,
        "Cuts unused trailing members off the inputs of any stage. The stage before must be cut to match."),
    pass("eliminate-dead-output-components", interface::components::outputs,
        "Cuts unused trailing members off outputs, and elements off a fragment shader's. The next stage must match."),
    pass("analyze-live-input", interface::liveness::analyze_inputs,
        "Reports the input locations and built-ins that a tessellation, geometry or fragment shader reads."),
    with_argument("eliminate-dead-output-stores", "=<location>,...;<built-in>,...",
        interface::liveness::parse_dead_stores,
        "Removes stores to outputs other than these, which the next stage reads. Built-ins are given by number."),
    pass("split-interface-variables", interface::split::run,
        "Splits array and matrix inputs and outputs into a variable for each element or column."),

    // Precision and robustness.
    pass("relax-float-ops", precision::relax, "Decorates 32-bit floating-point operations RelaxedPrecision."),
    pass("convert-relaxed-to-half", precision::half::convert,
        "Computes RelaxedPrecision arithmetic in 16 bits, with conversions around it. Variables and image \
         operations keep their types. It does most after --ssa-rewrite."),
    pass("graphics-robust-access", resources::robust_access::clamp_indexes,
        "Clamps the indexes of typed and untyped access chains, and the coordinates of texel pointers, into bounds. An \
         index into an empty runtime array or image becomes 0, so bind at least one element. It warns of what it \
         cannot bound: strided accesses, and untyped pointers that are used as another type."),

    // Capabilities, extensions and the memory model.
    pass("trim-capabilities", features::trim::run,
        "Removes capabilities that the module does not need, and their extensions. Int8, Int16 and Float16 go if the \
         numbers are only stored and converted. One that changes what a module means, or that it has no rule for, stays."),
    pass("upgrade-memory-model", features::memory_model::run,
        "Moves a Logical GLSL450 module to the Vulkan memory model, and so to SPIR-V 1.3 at least."),
    pass("spread-volatile-semantics", features::volatile::run,
        "Makes volatile the built-ins that can change under ray tracing, and HelperInvocation from SPIR-V 1.6."),
    pass("amd-ext-to-khr", features::amd::run,
        "Rewrites AMD's ballot, GCN and trinary instructions in core and Khronos ones. Subgroup operations raise \
         the version to 1.3."),
    with_argument("modify-maximal-reconvergence", "=add|remove", features::parse_maximal_reconvergence,
        "Adds MaximallyReconvergesKHR to every entry point that can have it, or removes it."),
    pass("replace-invalid-opcode", features::invalid_opcodes::run,
        "Replaces derivatives that the stage cannot take by constants, and removes barriers that it cannot run."),
    pass("workaround-1209", features::unreachable_in_loops::run,
        "Turns OpUnreachable inside a loop into a break, for drivers that fail on it."),
    pass("invocation-interlock-placement", features::interlock::run,
        "Moves and merges a fragment shader's interlock instructions, so that each runs at most once, in order."),

    // Ids, decorations and debug information.
    on_metadata("strip-debug", metadata::strip::debug,
        "Removes names, source text, lines and debug information. Strings that other instructions use stay."),
    on_metadata("strip-debug-keep-reflection", metadata::reflection::strip_the_rest,
        "As --strip-debug, but keeps the names of resources, interface variables, their blocks and members, and \
         specialization constants."),
    on_metadata("strip-nonsemantic", metadata::strip::non_semantic,
        "Removes non-semantic instructions and HLSL reflection decorations, with their imports and extensions."),
    on_metadata("strip-reflect", metadata::strip::non_semantic, "An older name for --strip-nonsemantic."),
    row("compact-ids", "", Body::CompactIds, "Numbers the ids from 1, with no gaps."),
    on_metadata("canonicalize-ids", metadata::canonical_ids::run,
        "Numbers the ids by content, so that similar modules compress well together. It reads names, so run it \
         before --strip-debug."),
    on_metadata("flatten-decorations", metadata::flatten_decorations,
        "Replaces decoration groups by plain decorations on their targets."),
    pass("remove-duplicates", |ir, _| { metadata::duplicates::run(ir); Ok(()) },
        "Merges repeated capabilities, extensions, imports, types and decorations."),
    pass("remove-dont-inline", metadata::remove_dont_inline, "Clears DontInline on every function."),
    on_metadata("fix-opextinst-opcodes", metadata::fix_opextinst_opcodes,
        "Uses OpExtInstWithForwardRefsKHR for just those non-semantic instructions that refer to a later id."),
    pass("null", |_, _| Ok(()), "Does nothing."),
];
