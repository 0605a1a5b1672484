//! Generates the C headers from `src/ffi`, and fails if the committed ones differ. `UPDATE_HEADERS=1` rewrites them.

use std::path::Path;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};

const LIBSPIRV_PREAMBLE: &str = r#"#include <stddef.h>
#include <stdint.h>
#ifndef __cplusplus
#include <stdbool.h>
#endif

#if defined(SPIRV_TOOLS_SHAREDLIB) && defined(_WIN32) && defined(SPIRV_TOOLS_IMPLEMENTATION)
#define SPIRV_TOOLS_EXPORT __declspec(dllexport)
#define SPIRV_TOOLS_LOCAL
#elif defined(SPIRV_TOOLS_SHAREDLIB) && defined(_WIN32)
#define SPIRV_TOOLS_EXPORT __declspec(dllimport)
#define SPIRV_TOOLS_LOCAL
#elif defined(SPIRV_TOOLS_SHAREDLIB) && defined(SPIRV_TOOLS_IMPLEMENTATION)
#define SPIRV_TOOLS_EXPORT __attribute__((visibility("default")))
#define SPIRV_TOOLS_LOCAL __attribute__((visibility("hidden")))
#else
#define SPIRV_TOOLS_EXPORT
#define SPIRV_TOOLS_LOCAL
#endif

#define SPV_BIT(shift) (1 << (shift))
#define SPV_FORCE_16_BIT_ENUM(name) SPV_FORCE_16BIT_##name = 0x7fff
#define SPV_FORCE_32_BIT_ENUM(name) SPV_FORCE_32BIT_##name = 0x7fffffff

// The largest id bound that every implementation must accept.
static const uint32_t kDefaultMaxIdBound = 0x3FFFFF;"#;

/// Types that clients use and no function mentions.
const UNREFERENCED: [&str; 6] = [
    "spv_text_to_binary_options_t",
    "spv_binary_to_text_options_t",
    "spv_parsed_header_t",
    "spv_const_optimizer_options",
    "spv_const_reducer_options",
    "spv_const_fuzzer_options",
];

/// Declares what the files directly inside `sources` export.
fn check(header: &str, sources: &str, purpose: &str, preamble: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = Config {
        language: Language::C,
        cpp_compat: true,
        style: Style::Both,
        usize_is_size_t: true,
        line_length: 120,
        documentation_style: DocumentationStyle::C99,
        no_includes: true,
        header: Some(format!("// {purpose}\n// @generated from {sources} by tests/headers.rs.")),
        include_guard: Some(format!("{}_", header.to_uppercase().replace(['/', '-', '.'], "_"))),
        after_includes: Some(preamble.into()),
        ..Config::default()
    };
    config.function.prefix = Some("SPIRV_TOOLS_EXPORT".into());
    config.export.include = UNREFERENCED.map(String::from).into();

    let mut files: Vec<_> = root.join(sources).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.is_file() && !path.ends_with("mod.rs"));
    files.sort();
    let mut generated = Vec::new();
    files.iter().fold(Builder::new().with_config(config), Builder::with_src).generate().unwrap().write(&mut generated);

    let path = root.join(header);
    if std::env::var_os("UPDATE_HEADERS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(&path).unwrap() == generated, "{header} is stale: run this test with UPDATE_HEADERS=1");
}

#[test]
fn libspirv_h_is_current() {
    let purpose = "spirv-hone's C API, with the names, values and layouts of SPIRV-Tools' header of the same name.";
    check("include/spirv-tools/libspirv.h", "src/ffi", purpose, LIBSPIRV_PREAMBLE);
}

#[test]
fn hone_h_is_current() {
    let purpose = "What spirv-hone offers to C beyond SPIRV-Tools' API.";
    check("include/spirv-hone/hone.h", "src/ffi/hone", purpose, "#include \"../spirv-tools/libspirv.h\"");
}
