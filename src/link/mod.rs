//! The linker: several modules become one, with each import bound to an export.

mod decorations;
mod finish;
mod program;
mod symbols;
mod types;
mod variants;
mod workgroup_sizes;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::Module;
use crate::grammar::{Kind, Op, version};
use crate::{Error, ErrorKind, Limits, Result, TargetEnv};
use program::{Line, Part, Program, invalid};
use variants::Variants;

/// How [`link`] treats its inputs. The default makes a complete program from modules of one version.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Keeps exports, so that the result can be linked again.
    pub create_library: bool,
    /// Checks that no id of the result is defined twice.
    pub verify_ids: bool,
    /// Leaves an import that nothing exports as it is, rather than failing.
    pub allow_partial_linkage: bool,
    /// Accepts inputs of different SPIR-V versions, and gives the result the highest.
    pub use_highest_version: bool,
    /// Lets an imported function's pointer parameters differ in pointee type from the export's.
    pub allow_pointer_mismatch: bool,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's target and features.
    pub variant_targets_csv: String,
    /// For `SPV_INTEL_function_variants`: CSV text that gives each input's architecture.
    pub variant_architectures_csv: String,
    /// For `SPV_INTEL_function_variants`: each variant also depends on the capabilities that it declares.
    pub variant_capabilities: bool,
    /// The name of each input, by which the CSV texts refer to it.
    pub input_names: Vec<String>,
}

/// Links `modules` into one. They must be well formed, but need not be valid. `warn` receives each warning.
pub fn link(modules: &[&[u32]], env: TargetEnv, options: &LinkOptions, warn: &mut dyn FnMut(&str)) -> Result<Vec<u32>> {
    let mut program = load(modules, options)?;
    check_models(&program)?;
    let variants = variants::are_wanted(options).then(|| Variants::declare(&mut program, modules.len(), options));
    let variants = variants.transpose()?;
    if options.variant_capabilities && variants.is_none() {
        warn("capabilities choose between function variants only beside a table of targets or architectures");
    }
    check_entry_points(&program)?;
    workgroup_sizes::keep_apart(&mut program, warn)?;
    merge_imports(&mut program);
    let classes = types::merge(&mut program);
    remove_repeats(&mut program, &[Part::Annotations]);
    let mut symbols = symbols::collect(&program)?;
    if let Some(variants) = variants {
        variants.dispatch(&mut program, &mut symbols, &classes)?;
    }
    symbols::resolve(&mut program, &symbols, &classes, options)?;
    symbols::strip(&mut program, options);
    let repeating = [Part::Capabilities, Part::Extensions, Part::MemoryModel, Part::SamplerAddressing, Part::Modes];
    remove_repeats(&mut program, &repeating);
    finish::order_globals(&mut program)?;
    finish::complete_interfaces(&mut program);
    if program.version >= version(1, 1) {
        program[Part::Processes].push(Line::new(Op::ModuleProcessed, 0, 0).with_string("Linked by spirv-hone"));
    }
    let variables = program[Part::Globals].iter().filter(|line| line.is_variable()).count();
    let words = program.into_words()?;
    warn_of_limits(&words, variables, env, warn);
    if options.verify_ids {
        Module::read(&words).map_err(|error| Error::new(error.kind(), format!("in the linked module, {error}")))?;
    }
    Ok(words)
}

fn conflict<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::Internal, message))
}

fn version_name(version: u32) -> String {
    let [_, major, minor, _] = version.to_be_bytes();
    format!("SPIR-V {major}.{minor}")
}

fn load(modules: &[&[u32]], options: &LinkOptions) -> Result<Program> {
    if modules.is_empty() {
        return invalid("there is no module to link".into());
    }
    let mut program = Program::new();
    for (input, words) in modules.iter().enumerate() {
        let number = input + 1;
        let in_input = |error: Error| Error::new(ErrorKind::InvalidBinary, format!("input {number}: {error}"));
        let module = Module::read(words).map_err(|error| in_input(error.clone()).at(error.position()))?;
        if module.header.schema != 0 {
            return invalid(format!("input {number} has schema {} in its header, not 0", module.header.schema));
        }
        if !module.insts.iter().any(|inst| inst.op == Op::MemoryModel) {
            return invalid(format!("input {number} has no OpMemoryModel"));
        }
        if input > 0 && module.header.version != program.version && !options.use_highest_version {
            let [first, other] = [program.version, module.header.version].map(version_name);
            return conflict(format!("input 1 is {first}, but input {number} is {other}"));
        }
        program.version = program.version.max(module.header.version);
        program.add(&module, input).map_err(in_input)?;
    }
    decorations::check_groups(&program)?;
    Ok(program)
}

fn check_models(program: &Program) -> Result<()> {
    let describe = |line: &Line| match line.args[..] {
        [addressing, memory] => {
            format!("{} {} {}", line.op, Kind::AddressingModel.name_of(addressing), Kind::MemoryModel.name_of(memory))
        }
        _ => format!("{} {}", line.op, line.args[0]),
    };
    for lines in [&program[Part::MemoryModel], &program[Part::SamplerAddressing]] {
        if let Some(other) = lines.iter().find(|line| line.args != lines[0].args) {
            let [first, other] =
                [&lines[0], other].map(|line| format!("input {} has {}", line.input + 1, describe(line)));
            return conflict(format!("{first}, but {other}"));
        }
    }
    Ok(())
}

fn check_entry_points(program: &Program) -> Result<()> {
    let mut inputs = FxHashMap::default();
    for line in program[Part::EntryPoints].iter().filter(|line| line.op == Op::EntryPoint) {
        let ((model, _, name, _), second) = (line.entry_point(), line.input + 1);
        if let Some(first) = inputs.insert((model, name.clone()), second) {
            let model = Kind::ExecutionModel.name_of(model);
            return conflict(format!("inputs {first} and {second} both have the {model} entry point '{name}'"));
        }
    }
    Ok(())
}

fn merge_imports(program: &mut Program) {
    let mut first = FxHashMap::default();
    for line in program[Part::Imports].clone() {
        program.replace(line.result, *first.entry(line.args).or_insert(line.result));
    }
}

fn remove_repeats(program: &mut Program, parts: &[Part]) {
    for &part in parts {
        let mut seen = FxHashSet::default();
        program[part].retain(|line| seen.insert((line.op, line.result, line.args.clone())));
    }
}

fn warn_of_limits(words: &[u32], variables: usize, env: TargetEnv, warn: &mut dyn FnMut(&str)) {
    let (version, bound, Limits { id_bound, global_variables, .. }) = (words[1], words[3], Limits::default());
    if version > env.spirv_version() {
        warn(&format!("the linked module is {}, which {env} does not accept", version_name(version)));
    }
    if bound > id_bound {
        warn(&format!("the linked module's id bound is {bound}, and some devices take only {id_bound}"));
    }
    if variables > global_variables as usize {
        warn(&format!(
            "the linked module has {variables} global variables, and some devices take only {global_variables}"
        ));
    }
}
