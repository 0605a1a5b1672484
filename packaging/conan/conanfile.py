"""The Conan 2 recipe: `conan create packaging/conan` builds the checkout around it."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy


class SpirvHone(ConanFile):
    name = "spirv-hone"
    description = "A SPIR-V optimizer and validator with the API of SPIRV-Tools"
    license = "Apache-2.0"
    provides = "spirv-tools"
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"shared": [True, False], "build_executables": [True, False]}
    default_options = {"shared": False, "build_executables": True}

    @property
    def _checkout(self) -> Path:
        return Path(self.recipe_folder).parent.parent

    def set_version(self) -> None:
        self.version = re.findall(r'^version = "(.*)"', (self._checkout / "Cargo.toml").read_text(), re.M)[0]

    def export_sources(self) -> None:
        # Cargo reads its manifest only if the tests and benchmarks that it names are there.
        for name in ("CMakeLists.txt", "Cargo.toml", "Cargo.lock", "LICENSE", "build.rs"):
            copy(self, name, self._checkout, self.export_sources_folder)
        for name in ("benches", "cmake", "include", "src", "tests"):
            copy(self, "*", self._checkout / name, Path(self.export_sources_folder, name), excludes="fixtures/*")

    def config_options(self) -> None:
        if self.settings.os in ("Android", "iOS", "Emscripten"):
            self.options.build_executables = False

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["SPIRV_SKIP_EXECUTABLES"] = not self.options.build_executables
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        # CMake reads the installed packages, which have SPIRV-Tools' names. The rest is for other build systems.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["."]
        self.cpp_info.set_property("pkg_config_name", "SPIRV-Tools")
        self.cpp_info.libs = ["SPIRV-Tools-link", "SPIRV-Tools-opt", "SPIRV-Tools"]
        if self.options.shared:
            self.cpp_info.defines = ["SPIRV_TOOLS_SHAREDLIB"]
        else:
            package_config = Path(self.package_folder, "lib/pkgconfig/SPIRV-Tools.pc").read_text()
            self.cpp_info.system_libs = re.findall(r" -l(?!SPIRV)(\S+)", package_config)
            self.cpp_info.exelinkflags = re.findall(r" (-f\S+)", package_config)
