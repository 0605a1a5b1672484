//! Compares our `libspirv.h` with SPIRV-Tools', installed under `$SPIRV_TOOLS_PREFIX`, as a C compiler sees them.

use std::collections::BTreeSet;
use std::path::Path;

/// Each constant with its value, each struct with its size and offsets, and each function with its signature.
fn declarations(prefix: &Path) -> BTreeSet<String> {
    let bindings = bindgen::builder()
        .header(prefix.join("include/spirv-tools/libspirv.h").to_string_lossy())
        .allowlist_item("spv.*|SPV_.*|kDefault.*")
        .generate_comments(false)
        .formatter(bindgen::Formatter::Prettyplease)
        .generate()
        .unwrap()
        .to_string();
    let (mut items, mut item) = (BTreeSet::new(), String::new());
    for line in bindings.lines().filter(|line| !line.starts_with("/*")) {
        item += line.trim();
        if !line.starts_with(' ') && line.ends_with([';', '}']) {
            items.insert(std::mem::take(&mut item));
        }
    }
    items
}

#[test]
fn types_values_and_layouts_match_upstream() {
    let upstream = std::env::var_os("SPIRV_TOOLS_PREFIX").expect("set SPIRV_TOOLS_PREFIX to an installed SPIRV-Tools");
    let (theirs, ours) = (declarations(upstream.as_ref()), declarations(env!("CARGO_MANIFEST_DIR").as_ref()));
    assert!(theirs.iter().any(|item| item.contains("fn spvOptimizerRun")), "the upstream header was not read");
    let (missing, extra): (Vec<_>, Vec<_>) = (theirs.difference(&ours).collect(), ours.difference(&theirs).collect());
    assert!(missing.is_empty() && extra.is_empty(), "only upstream: {missing:#?}\nonly ours: {extra:#?}");
}
