//! Runs one case of a fixture through the Rust API. `docs/testing.md` has the format.

pub mod parse;
mod pattern;
mod pipeline;

use parse::{Case, Directive};
use spirv_hone::{
    AssembleOptions, DescriptorLayout, DisassembleOptions, ErrorKind, Event, Optimizer, OptimizerOptions, TargetEnv,
    assemble, disassemble, validate,
};

const SETUP: [&str; 6] = ["replace", "env", "option", "valid", "invalid", "run"];
const CHECKS: [&str; 4] = ["check", "check-next", "check-not", "check-count"];

const CODES: [(&str, ErrorKind); 13] = [
    ("INTERNAL", ErrorKind::Internal),
    ("INVALID_BINARY", ErrorKind::InvalidBinary),
    ("INVALID_VALUE", ErrorKind::InvalidValue),
    ("INVALID_LOOKUP", ErrorKind::InvalidLookup),
    ("INVALID_ID", ErrorKind::InvalidId),
    ("INVALID_CFG", ErrorKind::InvalidCfg),
    ("INVALID_LAYOUT", ErrorKind::InvalidLayout),
    ("INVALID_CAPABILITY", ErrorKind::InvalidCapability),
    ("INVALID_DATA", ErrorKind::InvalidData),
    ("MISSING_EXTENSION", ErrorKind::MissingExtension),
    ("WRONG_VERSION", ErrorKind::WrongVersion),
    ("FNVAR", ErrorKind::FunctionVariants),
    ("WARNING", ErrorKind::UndefinedBehavior),
];

type Outcome = Result<(), String>;

struct Setup {
    env: TargetEnv,
    options: OptimizerOptions,
    preserve_interface: bool,
}

pub fn run_case(assembly: &str, case: &Case) -> Outcome {
    let (verdict, run) = (case.one(&["valid", "invalid"])?, case.one(&["run"])?);
    for Directive { name, line, .. } in case.directives.iter().filter(|directive| !SETUP.contains(&directive.name)) {
        if !CHECKS.contains(name) && !["fails", "warns"].contains(name) {
            return Err(format!("line {line}: unknown directive '{name}'"));
        } else if run.is_none() {
            return Err(format!("line {line}: '{name}' needs a 'run'"));
        }
    }
    if verdict.is_none() && run.is_none() {
        return Err("the case expects nothing".into());
    }

    let env = case.one(&["env"])?.map_or("spv1.6", |env| env.value).parse().map_err(|error| format!("{error}"))?;
    let mut setup = Setup { env, options: OptimizerOptions::default(), preserve_interface: false };
    case.all("option").try_for_each(|option| set_option(&mut setup, option))?;

    let mut options = AssembleOptions::default();
    options.preserve_numeric_ids = true;
    let text = case.all("replace").try_fold(assembly.into(), replace)?;
    if let Some(flags) = run.and_then(|run| run.value.strip_prefix("pipeline")).filter(|_| verdict.is_none()) {
        return pipeline::check(&text, flags.trim(), &setup, case);
    }
    let words = assemble(text, env, &options)
        .map_err(|error| format!("line {} does not assemble: {error}", error.position().line + 1))?;

    verdict.map_or(Ok(()), |verdict| check_verdict(&words, &setup, verdict))?;
    run.map_or(Ok(()), |run| check_run(&words, &setup, run.value, case))
}

fn replace(text: String, edit: &str) -> Result<String, String> {
    let (old, new) = edit.split_once("=>").ok_or(format!("'replace: {edit}' has no '=>'"))?;
    let [old, new] = [old, new].map(|side| side.trim().replace("\\n", "\n"));
    if text.contains(&old) { Ok(text.replacen(&old, &new, 1)) } else { Err(format!("no '{old}' to replace")) }
}

fn set_option(setup: &mut Setup, option: &str) -> Outcome {
    let mut words = option.split_whitespace();
    let name = words.next().unwrap_or_default();
    let numbers: Vec<u32> = words.map(str::parse).collect::<Result<_, _>>().map_err(|e| format!("{option}: {e}"))?;
    let rules = &mut setup.options.validator;
    match (name, &numbers[..]) {
        ("preserve-interface", []) => setup.preserve_interface = true,
        ("preserve-bindings", []) => setup.options.preserve_bindings = true,
        ("preserve-spec-constants", []) => setup.options.preserve_spec_constants = true,
        ("skip-validation", []) => setup.options.validate = false,
        ("relax-struct-store", []) => rules.relax_struct_store = true,
        ("relax-logical-pointer", []) => rules.relax_logical_pointer = true,
        ("before-hlsl-legalization", []) => {
            (rules.before_hlsl_legalization, rules.relax_logical_pointer) = (true, true)
        }
        ("relax-block-layout", []) => rules.relax_block_layout = true,
        ("uniform-buffer-standard-layout", []) => rules.uniform_buffer_standard_layout = true,
        ("scalar-block-layout", []) => rules.scalar_block_layout = true,
        ("workgroup-scalar-block-layout", []) => rules.workgroup_scalar_block_layout = true,
        ("skip-block-layout", []) => rules.skip_block_layout = true,
        ("allow-localsizeid", []) => rules.allow_local_size_id = true,
        ("allow-offset-texture-operand", []) => rules.allow_offset_texture_operand = true,
        ("allow-vulkan-32-bit-bitwise", []) => rules.allow_vulkan_32_bit_bitwise = true,
        ("max-struct-members", &[n]) => rules.limits.struct_members = n,
        ("max-struct-depth", &[n]) => rules.limits.struct_depth = n,
        ("max-local-variables", &[n]) => rules.limits.local_variables = n,
        ("max-global-variables", &[n]) => rules.limits.global_variables = n,
        ("max-switch-branches", &[n]) => rules.limits.switch_branches = n,
        ("max-function-args", &[n]) => rules.limits.function_args = n,
        ("max-control-flow-nesting-depth", &[n]) => rules.limits.control_flow_nesting_depth = n,
        ("max-access-chain-indexes", &[n]) => rules.limits.access_chain_indexes = n,
        ("max-id-bound", &[n]) => (rules.limits.id_bound, setup.options.max_id_bound) = (n, n),
        (_, &[size, alignment]) => {
            *match name {
                "buffer-descriptor-layout" => &mut rules.buffer_descriptor,
                "image-descriptor-layout" => &mut rules.image_descriptor,
                "sampler-descriptor-layout" => &mut rules.sampler_descriptor,
                "tensor-descriptor-layout" => &mut rules.tensor_descriptor,
                _ => return Err(format!("unknown option '{option}'")),
            } = Some(DescriptorLayout { size, alignment });
        }
        _ => return Err(format!("unknown option '{option}'")),
    }
    Ok(())
}

fn says(pattern: &str, message: &str) -> bool {
    message.lines().any(|line| pattern::matches(pattern, line, &mut Vec::new()))
}

fn check_verdict(words: &[u32], setup: &Setup, verdict: Directive) -> Outcome {
    let (code, text) = verdict.value.split_once(' ').unwrap_or((verdict.value, ""));
    match validate(words, setup.env, &setup.options.validator) {
        Ok(()) if verdict.name == "valid" => Ok(()),
        Ok(()) => Err(format!("expected {}, but the module is valid", verdict.value)),
        Err(error) => match CODES.iter().find(|(_, kind)| *kind == error.kind()).map_or("?", |(name, _)| name) {
            found if found == code && says(text.trim_start(), error.message()) => Ok(()),
            found => Err(format!("expected {} {}, but got {found} {error}", verdict.name, verdict.value)),
        },
    }
}

fn check_run(words: &[u32], setup: &Setup, run: &str, case: &Case) -> Outcome {
    let mut optimizer = Optimizer::new(setup.env);
    optimizer.preserve_interface(setup.preserve_interface);
    let mut warnings = String::new();
    let mut observer = |event: Event| {
        if let Event::Warning(message) = event {
            warnings += &format!("{message}\n");
        }
    };
    let result = parse::flags(run)
        .iter()
        .try_for_each(|flag| optimizer.add_flag(flag).map(drop))
        .and_then(|()| optimizer.run_with(words, &setup.options, &mut observer));
    check_result(result.map(|output| vec![output]), &warnings, setup, case)
}

/// The checks run over the text of all the modules, one after another.
fn check_result(result: spirv_hone::Result<Vec<Vec<u32>>>, warnings: &str, setup: &Setup, case: &Case) -> Outcome {
    let outputs = match (result, case.one(&["fails"])?) {
        (Err(error), Some(fails)) if says(fails.value, error.message()) => None,
        (Err(error), _) => return Err(format!("the run failed: {error}")),
        (Ok(_), Some(fails)) => return Err(format!("the run did not fail with '{}'", fails.value)),
        (Ok(outputs), None) => Some(outputs),
    };
    if let Some(missing) = case.all("warns").find(|text| !says(text, warnings)) {
        return Err(format!("no warning matches '{missing}' among:\n{warnings}"));
    }
    let Some(outputs) = outputs else { return Ok(()) };

    let mut options = DisassembleOptions::default();
    options.friendly_names = true;
    let mut text = String::new();
    for output in &outputs {
        text += &disassemble(output, &options).map_err(|error| format!("the output does not disassemble: {error}"))?;
        if setup.options.validate {
            validate(output, setup.env, &setup.options.validator)
                .map_err(|error| format!("the output is invalid: {error}\n\n{text}"))?;
        }
    }
    check_text(&text, case).map_err(|problem| format!("{problem}\n\n{text}"))
}

fn check_text(text: &str, case: &Case) -> Outcome {
    let lines: Vec<&str> = text.lines().collect();
    let (mut next, mut captures) = (0, Vec::new());
    for &Directive { name, value, line, .. } in case.directives.iter().filter(|found| CHECKS.contains(&found.name)) {
        let problem = |what: String| Err(format!("line {line}: '{name}: {value}' {what}"));
        if let Some(unknown) = pattern::unknown_name(value, &captures) {
            return problem(format!("uses [[{unknown}]], which nothing has captured"));
        }
        if let "check" | "check-next" = name {
            let mut candidates = lines[next..].iter().take(if name == "check" { usize::MAX } else { 1 });
            match candidates.position(|line| pattern::matches(value, line, &mut captures)) {
                Some(at) => next += at + 1,
                None => return problem(format!("has no match after output line {next}")),
            }
            continue;
        }
        let (wanted, value) =
            if name == "check-not" { ("0", value) } else { value.split_once(' ').unwrap_or_default() };
        let count = lines.iter().filter(|line| pattern::matches(value, line, &mut captures.clone())).count();
        if wanted.parse() != Ok(count) {
            return problem(format!("matches {count} lines"));
        }
    }
    Ok(())
}
