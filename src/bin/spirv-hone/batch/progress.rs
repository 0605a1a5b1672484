//! The bar that a terminal shows during a batch.

#[cfg(not(target_family = "wasm"))]
pub fn bar(files: usize) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{bar:40} {pos}/{len} files").expect("the template is valid");
    indicatif::ProgressBar::new(files as u64).with_style(style)
}

/// `indicatif` builds for WebAssembly only with a browser's clock, so there the tools show no bar.
#[cfg(target_family = "wasm")]
pub fn bar(_: usize) -> NoBar {
    NoBar
}

#[cfg(target_family = "wasm")]
pub struct NoBar;

#[cfg(target_family = "wasm")]
impl NoBar {
    pub fn inc(&self, _: u64) {}

    pub fn finish_and_clear(&self) {}
}
