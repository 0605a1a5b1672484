#!/usr/bin/env python3
"""Makes the release archive for a target, and its checksum. Arguments that start with -D or -G go to CMake."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from training import train

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "target"
GLIBC = (2, 17)
# conda-forge's name for each Linux target, and its GCC. The older that is, the less is asked of the user's libstdc++.
LINUX = {"x86_64-unknown-linux-gnu": ("linux-64", "9.5"), "aarch64-unknown-linux-gnu": ("linux-aarch64", "14.3")}

MINGW = shutil.which("x86_64-w64-mingw32-g++-posix") or "x86_64-w64-mingw32-g++"
NDK = f"-DCMAKE_TOOLCHAIN_FILE={os.environ.get('ANDROID_NDK_ROOT', '')}/build/cmake/android.toolchain.cmake"
IOS = ["-DCMAKE_SYSTEM_NAME=iOS", "-DCMAKE_OSX_ARCHITECTURES=arm64", "-DCMAKE_OSX_DEPLOYMENT_TARGET=13.0"]
# How CMake is told of each other target.
OPTIONS = {
    "x86_64-pc-windows-gnu": ["-GNinja", "-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_CXX_COMPILER={MINGW}"],
    "x86_64-pc-windows-msvc": ["-Ax64"],
    "aarch64-pc-windows-msvc": ["-AARM64"],
    "universal-apple-darwin": ["-DCMAKE_OSX_ARCHITECTURES=arm64;x86_64", "-DCMAKE_OSX_DEPLOYMENT_TARGET=11.0"],
    "aarch64-apple-ios": [*IOS, "-DBUILD_SHARED_LIBS=OFF"],
    "aarch64-linux-android": ["-GNinja", NDK, "-DANDROID_ABI=arm64-v8a", "-DBUILD_SHARED_LIBS=OFF"],
}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def read(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def install(folder: Path, *packages: str) -> None:
    run("micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix", folder, *packages)


def about_rust(field: str) -> str:
    return re.findall(f"^{field}: (.*)", read("rustc", "-vV"), re.M)[0]


def gcc_folder(target: str) -> Path:
    platform, gcc = LINUX[target]
    return CACHE / f"gcc-{gcc}-{platform}"


def old_linux_compiler(target: str) -> list[str]:
    """Installs a GCC that links against the oldest glibc, and gives the options that choose it."""
    (platform, gcc), arch, folder = LINUX[target], target.split("-")[0], gcc_folder(target)
    compiler = folder / f"bin/{arch}-conda-linux-gnu-g++"
    if not compiler.exists():
        install(folder, f"gxx_impl_{platform}={gcc}", f"sysroot_{platform}={GLIBC[0]}.{GLIBC[1]}")
    # As packaged, it writes its own folder into everything that it links, as a place to look for libraries.
    for specs in folder.glob("lib/gcc/*/*/specs"):
        text = specs.read_text()
        specs.unlink()  # It may be a link into the package cache.
        specs.write_text(text.replace(f"-rpath {folder}/lib", ""))
    # Naming the system makes this a cross build, in which Cargo links with that compiler too.
    return ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={arch}", f"-DCMAKE_CXX_COMPILER={compiler}"]


def profile_merger() -> Path:
    """The llvm-profdata of Rust's own LLVM: rustup's component llvm-tools, or else conda-forge's."""
    tools = Path(read("rustc", "--print", "target-libdir").strip()).parent / "bin"
    if found := shutil.which("llvm-profdata", path=tools):
        return Path(found)
    major = about_rust("LLVM version").split(".")[0]
    program = CACHE / f"llvm-{major}/bin/llvm-profdata"
    if not program.exists():
        install(program.parent.parent, f"llvm-tools={major}")
    return program


def rust_flags(*flags: str) -> str:
    """The CMake option that adds these to the flags of every target."""
    return f"-DSPIRV_HONE_CARGO_FLAGS=--config;target.'cfg(all())'.rustflags={json.dumps(flags)}"


def runs_here(target: str) -> bool:
    host = about_rust("host")
    return target in (host, f"universal-{host.split('-', 1)[1]}")


def make_profile(configure: list[str | Path], build: Path) -> Path:
    """A profile names functions by a hash of Cargo's settings, so the training build has the archive's own."""
    merger, work = profile_merger(), build / "training"
    run(*configure, rust_flags("-Cprofile-generate", "-Clto=off"))
    run("cmake", "--build", build, "--config", "Release", "--target", "spirv-hone-cargo")
    work.mkdir()
    program = build / "tools" / ("spirv-hone.exe" if os.name == "nt" else "spirv-hone")
    run(merger, "merge", "-o", work / "merged", *train(program, work))
    # Cargo sees a change in the file's name, and not in its contents.
    return Path(shutil.copy(work / "merged", CACHE / f"{checksum(work / 'merged')[:16]}.profdata"))


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check_portable(prefix: Path) -> None:
    for path in [*prefix.glob("bin/spirv-hone"), *prefix.glob("lib/*.so")]:
        versions = re.findall(r"GLIBC_(\d+)\.(\d+)", read("readelf", "--version-info", path))
        newest = max(((int(major), int(minor)) for major, minor in versions), default=GLIBC)
        if newest > GLIBC:
            sys.exit(f"{path.name} needs glibc {newest[0]}.{newest[1]}")
        if re.search(r"path: \[(.*:)?/", read("readelf", "--dynamic", path)):
            sys.exit(f"{path.name} looks for libraries in a folder of this machine")


def built_triples(prefix: Path) -> list[str]:
    return re.findall(r'prebuilt_triples "(.*)"', (prefix / "lib/spirv-hone/core.cmake").read_text())[0].split(";")


def copy_licences(folder: Path, triple: str) -> None:
    """Those of everything that is compiled in: this project, the grammar, Rust's standard library and the crates."""
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", folder)
    shutil.copy(ROOT / "packaging/NOTICE", folder)
    rust = Path(read("rustc", "--print", "sysroot").strip(), "share/doc/rust")
    shutil.copytree(rust / "licenses", folder / "rust")
    shutil.copy(rust / "COPYRIGHT-library.html", folder / "rust")

    tree = read("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={triple}")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    metadata = json.loads(read("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={triple}"))
    for crate in metadata["packages"]:
        if (crate["name"], f"v{crate['version']}") not in used:
            continue
        source = Path(crate["manifest_path"]).parent
        files = [path for path in source.iterdir() if re.match("(?i)(un)?licen[cs]e|copying|notice", path.name)]
        if not files:
            sys.exit(f"the crate {crate['name']} has no licence file")
        place = folder / f"{crate['name']}-{crate['version']}"
        place.mkdir()
        for path in files:
            shutil.copy(path, place)


def copy_glibc_licences(folder: Path, target: str) -> None:
    folder.mkdir()
    for name in ("COPYING.LIB", "LICENSES"):
        shutil.copy(next(gcc_folder(target).glob(f"*/sysroot/usr/share/doc/glibc*/{name}")), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    known = ", ".join([*LINUX, *OPTIONS])
    parser.add_argument("target", help=f"{known}; or any Rust target, with CMAKE_TOOLCHAIN_FILE in the environment")
    parser.add_argument("--output", type=Path, default=ROOT / "target/dist", help="the folder for the archive")
    parser.add_argument("--profile", default="archive", help="the Cargo profile. Only archive has LTO and training")
    arguments, extra = parser.parse_known_args()
    if unknown := [argument for argument in extra if not argument.startswith(("-D", "-G"))]:
        parser.error(f"unknown arguments: {' '.join(unknown)}")
    target = arguments.target
    has_own_glibc = target in LINUX and "CMAKE_TOOLCHAIN_FILE" not in os.environ

    if has_own_glibc:
        options = [*old_linux_compiler(target), "-DSPIRV_HONE_STATIC_TOOLS=ON"]
    elif "CMAKE_TOOLCHAIN_FILE" in os.environ:
        options = []
    elif target in OPTIONS:
        options = OPTIONS[target]
    else:
        parser.error(f"set CMAKE_TOOLCHAIN_FILE for {target}, or choose from {known}")

    version = re.findall(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.M)[0]
    name = f"spirv-hone-{version}-{target}"
    with tempfile.TemporaryDirectory() as scratch:
        build, prefix = Path(scratch, "build"), Path(scratch, name)
        cargo = [f"-DSPIRV_HONE_CARGO_PROFILE={arguments.profile}", f"-DSPIRV_HONE_CARGO_TARGET_DIR={CACHE}"]
        configure = ["cmake", "-S", ROOT, "-B", build, "-DCMAKE_INSTALL_LIBDIR=lib", *cargo, *options, *extra]
        run(*configure)
        if arguments.profile == "archive" and runs_here(target) and (build / "tools").exists():
            run(*configure, rust_flags(f"-Cprofile-use={make_profile(configure, build)}"))
        run("cmake", "--build", build, "--config", "Release")
        for component in ([], ["--component", "spirv-hone-core"]):
            run("cmake", "--install", build, "--config", "Release", "--prefix", prefix, *component)

        triples = built_triples(prefix)
        built = triples[0] if len(triples) == 1 else f"universal-{triples[0].split('-', 1)[1]}"
        if built != target:
            sys.exit(f"the toolchain builds for {built}, not for {target}")
        if target in LINUX:
            check_portable(prefix)
        copy_licences(prefix / "share/licenses/spirv-hone", triples[0])
        if has_own_glibc:
            copy_glibc_licences(prefix / "share/licenses/spirv-hone/glibc", target)

        kind = "zip" if "windows" in target else "gztar"
        archive = Path(shutil.make_archive(str(arguments.output.resolve() / name), kind, scratch, name))
    Path(f"{archive}.sha256").write_bytes(f"{checksum(archive)}  {archive.name}\n".encode())
    print(archive)


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(str(error))
