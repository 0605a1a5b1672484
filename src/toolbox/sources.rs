//! What a module says of where it came from.

use crate::Result;
use crate::binary::{Definitions, Inst, Module, decode_string, string_bytes};
use crate::grammar::ShaderDebugInfo::{DebugEntryPoint, DebugSource, DebugSourceContinued};
use crate::grammar::{ExtSet, Kind, Op};

/// A source file that the module names or holds.
pub struct Source {
    /// As the module gives it, so it may be any text. Empty if there is none.
    pub name: String,
    /// The language in lower case, such as `glsl`; `txt` if it is not known.
    pub extension: String,
    /// Empty if the module has only the name.
    pub text: Vec<u8>,
}

fn string_at(module: &Module, id: Option<&u32>) -> Vec<u8> {
    let string = id.and_then(|&id| module.def(id)).filter(|inst| inst.op == Op::String);
    string.map_or_else(Vec::new, |inst| string_bytes(module.args(inst)).collect())
}

/// In either debug set, which number these alike.
fn debug_op(module: &Module, inst: &Inst) -> Option<u32> {
    let is_opencl = |set: u32| inst.op == Op::ExtInst && module.ext_set(set) == Some(ExtSet::ClDebugInfo);
    match *module.args(inst) {
        [set, DebugSource, ..] if is_opencl(set) => Some(DebugSource),
        _ => module.shader_debug_op(inst),
    }
}

/// Those of `OpSource` and `DebugSource`, each once.
pub fn sources(words: &[u32]) -> Result<Vec<Source>> {
    let module = Module::read(words)?;
    let (mut sources, mut extension) = (Vec::<Source>::new(), String::from("txt"));
    for inst in &module.insts {
        let args = module.args(inst);
        let (name, text) = match (inst.op, debug_op(&module, inst)) {
            (Op::Source, _) => {
                if let Some(language) = Kind::SourceLanguage.enumerant(args[0]).filter(|_| args[0] != 0) {
                    extension = language.name.to_lowercase();
                }
                (Some(args.get(2)), string_bytes(args.get(3..).unwrap_or_default()).collect())
            }
            (Op::SourceContinued, _) => (None, string_bytes(args).collect()),
            (_, Some(DebugSource)) => (Some(args.get(2)), string_at(&module, args.get(3))),
            (_, Some(DebugSourceContinued)) => (None, string_at(&module, args.get(2))),
            _ => continue,
        };
        if let Some(name) = name {
            let name = String::from_utf8_lossy(&string_at(&module, name)).into();
            sources.push(Source { name, extension: extension.clone(), text });
        } else if let Some(continued) = sources.last_mut() {
            continued.text.extend(text);
        }
    }
    let with_text: std::collections::HashSet<String> =
        sources.iter().filter(|source| !source.text.is_empty()).map(|source| source.name.clone()).collect();
    sources.retain(|source| !source.text.is_empty() || !source.name.is_empty() && !with_text.contains(&source.name));
    let mut seen = std::collections::HashSet::new();
    sources.retain(|source| seen.insert((source.name.clone(), source.text.clone())));
    Ok(sources)
}

/// The name and the execution model of each.
pub fn entry_points(words: &[u32]) -> Result<Vec<(String, &'static str)>> {
    let module = Module::read(words)?;
    let entries = module.insts.iter().filter(|inst| inst.op == Op::EntryPoint).map(|inst| module.args(inst));
    Ok(entries.map(|args| (decode_string(&args[2..]), Kind::ExecutionModel.name_of(args[0]))).collect())
}

/// The options that compilers recorded: in `OpModuleProcessed`, in `DebugEntryPoint`, or as glslang does for SPIR-V 1.0,
/// in comments before the source.
pub fn compiler_commands(words: &[u32]) -> Result<Vec<String>> {
    let (module, mut commands) = (Module::read(words)?, Vec::<String>::new());
    for inst in &module.insts {
        let args = module.args(inst);
        if inst.op == Op::ModuleProcessed {
            commands.push(decode_string(args));
        } else if module.shader_debug_op(inst) == Some(DebugEntryPoint) {
            let parts: Vec<String> = args.iter().skip(4).filter_map(|&id| module.string(id)).collect();
            commands.push(parts.join(" ").trim().into());
        }
    }
    for source in sources(words)? {
        let text = String::from_utf8_lossy(&source.text);
        commands.extend(text.lines().map_while(|line| line.strip_prefix("// OpModuleProcessed ")).map(String::from));
    }
    commands.retain(|command| !command.is_empty());
    commands.dedup();
    Ok(commands)
}
