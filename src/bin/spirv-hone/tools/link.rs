//! `spirv-link`.

use std::path::Path;

use super::Tool;
use crate::flags::{Flag, OUTPUT, Settings, switch, value};
use crate::input::read_text;
use crate::message::{Message, Result, Severity};
use crate::output;

pub const TOOL: Tool = Tool {
    name: "link",
    about: "Links SPIR-V modules into one.",
    usage: "[options] <input>... [-o <output>]",
    details: "Binds each import to the export of the same name. Writes out.spv unless told otherwise.",
    flags: &[OUTPUT, FLAGS],
    takes_passes: false,
    joins_inputs: true,
    run,
};

const FLAGS: &[Flag] = &[
    switch("--create-library", "Keeps exports, so that the result can be linked again.", |s| {
        s.link.create_library = true
    }),
    switch("--allow-partial-linkage", "Keeps an import that nothing exports.", |s| s.link.allow_partial_linkage = true),
    switch("--allow-pointer-mismatch", "Casts a pointer argument to the type that the export takes.", |s| {
        s.link.allow_pointer_mismatch = true;
    }),
    switch("--use-highest-version", "Accepts inputs of different versions, and gives the result the highest.", |s| {
        s.link.use_highest_version = true;
    }),
    switch("--verify-ids", "Checks that the result defines no id twice.", |s| s.link.verify_ids = true),
    value("--fnvar-targets", " <csv>", "Makes function variants: the file gives each input's target.", |s, path| {
        read_text(Path::new(path)).map(|text| s.link.variant_targets_csv = text)
    }),
    value("--fnvar-architectures", " <csv>", "The same, with each input's architecture.", |s, path| {
        read_text(Path::new(path)).map(|text| s.link.variant_architectures_csv = text)
    }),
    switch("--fnvar-capabilities", "Makes each variant depend on its capabilities too.", |s| {
        s.link.variant_capabilities = true;
    }),
];

fn run(settings: &Settings) -> Result<bool> {
    let read = |path: &Path| settings.read_module(path).inspect_err(|message| message.print(Some(path))).ok();
    let modules: Vec<_> = settings.inputs.iter().map(|path| read(path)).collect();
    let Some(modules) = modules.iter().map(Option::as_deref).collect::<Option<Vec<_>>>() else { return Ok(false) };
    let mut options = settings.link.clone();
    options.input_names = settings.inputs.iter().map(|path| path.to_string_lossy().into()).collect();
    let mut warn = |text: &str| Message::new(Severity::Warning, text).print(None);
    let linked = spirv_hone::link(&modules, settings.env(), &options, &mut warn);
    let linked = linked.map_err(|error| Message::error(error.message()))?;
    let path = settings.output.as_deref().unwrap_or(Path::new("out.spv"));
    output::write(path, &output::module_bytes(&linked), &settings.inputs).map(|()| true)
}
