# Builds and installs spirv-hone under SPIRV-Tools' names. docs/building.md describes the options.
cmake_minimum_required(VERSION 3.20)

# Engines that vendor SPIRV-Tools refer to ${spirv-tools_SOURCE_DIR}, so the project has its name and API version.
project(spirv-tools VERSION 2026.4.1 LANGUAGES CXX)

get_property(hone_can_share GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
if(EMSCRIPTEN)
  set(hone_can_share OFF)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  option(BUILD_SHARED_LIBS "Build shared libraries" ${hone_can_share})
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type of the C++ shim" FORCE)
  endif()
endif()

if(NOT DEFINED SPIRV_SKIP_EXECUTABLES AND (ANDROID OR IOS OR EMSCRIPTEN))
  set(SPIRV_SKIP_EXECUTABLES ON)
endif()
option(SPIRV_SKIP_EXECUTABLES "Build the libraries alone" OFF)
option(SKIP_SPIRV_TOOLS_INSTALL "Add no install rules" OFF)
option(SPIRV_HONE_STATIC_TOOLS "On Linux, link the tools statically, so that they start sooner" OFF)
set(SPIRV_HONE_PREBUILT "" CACHE FILEPATH "A release archive, or its unpacked folder, to use instead of Cargo")
set(SPIRV_HONE_CARGO_PROFILE release CACHE STRING "The Cargo profile, whatever CMake's build type is")
set(SPIRV_HONE_CARGO_FLAGS "" CACHE STRING "A list of further arguments for Cargo")
set(SPIRV_HONE_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(SPIRV_HONE_RUST_TARGET "" CACHE STRING "The Rust target triple. Empty: the one that the C++ compiler builds for")

file(STRINGS Cargo.toml hone_version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9][^\"]*" hone_version "${hone_version}")
set(hone_tool_names spirv-as spirv-cfg spirv-diff spirv-dis spirv-link spirv-lint spirv-objdump spirv-opt spirv-reduce spirv-val)
set(hone_program "${PROJECT_BINARY_DIR}/tools/spirv-hone${CMAKE_EXECUTABLE_SUFFIX}")

include(GNUInstallDirs)
include(cmake/Platform.cmake)
include(cmake/Exports.cmake)

# Either branch gives the target spirv-hone-core. It makes ${hone_core}, which is all the Rust code that the libraries
# need, and ${hone_program} unless executables are skipped.
if(SPIRV_HONE_PREBUILT)
  include(cmake/Prebuilt.cmake)
else()
  include(cmake/Cargo.cmake)
  include(cmake/Prelink.cmake)
endif()

include(cmake/Libraries.cmake)
include(cmake/SpirvHoneShaders.cmake)
if(NOT SPIRV_SKIP_EXECUTABLES)
  include(cmake/Tools.cmake)
endif()
if(NOT SKIP_SPIRV_TOOLS_INSTALL)
  include(cmake/Install.cmake)
endif()

# SwiftShader depends on these targets of SPIRV-Tools. Here they are names that build nothing.
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  foreach(name IN ITEMS core_tables extinst_tables)
    add_custom_target(${name})
  endforeach()
endif()
