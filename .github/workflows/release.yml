# Makes the release archives, and builds and runs an engine from those that a runner can run. A tag publishes them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, runs: true }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, runs: true }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, runs: true }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm, runs: true }
          - { target: x86_64-pc-windows-gnu, runner: windows-2025, runs: true, engine: -GNinja -DCMAKE_CXX_COMPILER=g++ }
          - { target: universal-apple-darwin, runner: macos-15, runs: true, rust: aarch64-apple-darwin x86_64-apple-darwin }
          - { target: aarch64-apple-ios, runner: macos-15 }
          - { target: aarch64-linux-android, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      TARGET: ${{ matrix.target }}
      RUST_TARGETS: ${{ matrix.rust || matrix.target }}
      ENGINE_OPTIONS: ${{ matrix.engine }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: contains(matrix.target, 'linux-gnu')
        uses: mamba-org/setup-micromamba@v2
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component llvm-tools --target "${RUST_TARGETS// /,}"
      - name: Make the archive
        run: python tools/release.py "$TARGET" --output dist
      - name: Run an engine
        if: matrix.runs
        run: |
          mkdir unpacked
          (cd unpacked && cmake -E tar xf "$(find ../dist -type f ! -name '*.sha256')" && mv spirv-hone-* prefix)
          read -ra options <<<"$ENGINE_OPTIONS"
          cmake -S examples/cpp -B engine "-DCMAKE_PREFIX_PATH=$PWD/unpacked/prefix" "${options[@]}"
          cmake --build engine --config Release
          engine=$(find engine -type f \( -name engine -o -name engine.exe \))
          PATH=$PWD/unpacked/prefix/bin:$PATH "$engine" examples/shaders/skinned.vert.spv examples/shaders/lit.frag.spv
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --title "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
