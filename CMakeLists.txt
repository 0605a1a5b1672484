# Builds and installs spirv-hone under SPIRV-Tools' names. docs/building.md describes the options.
cmake_minimum_required(VERSION 3.20)

# Engines that vendor SPIRV-Tools refer to ${spirv-tools_SOURCE_DIR}, so the project has its name and API version.
project(spirv-tools VERSION 2026.4.1 LANGUAGES CXX)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  option(BUILD_SHARED_LIBS "Build shared libraries" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type of the C++ shim" FORCE)
  endif()
endif()

if(NOT DEFINED SPIRV_SKIP_EXECUTABLES AND (ANDROID OR IOS))
  set(SPIRV_SKIP_EXECUTABLES ON)
endif()
option(SPIRV_SKIP_EXECUTABLES "Build the libraries alone" OFF)
option(SKIP_SPIRV_TOOLS_INSTALL "Add no install rules" OFF)
set(SPIRV_HONE_CARGO_PROFILE release CACHE STRING "The Cargo profile, whatever CMake's build type is")
set(SPIRV_HONE_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(SPIRV_HONE_RUST_TARGET "" CACHE STRING "The Rust target triple. Empty: the host, or the one CMake's target implies")

set(hone_tool_names spirv-as spirv-dis spirv-link spirv-opt spirv-val)

include(GNUInstallDirs)
include(cmake/Cargo.cmake)
include(cmake/Libraries.cmake)
if(NOT SPIRV_SKIP_EXECUTABLES)
  include(cmake/Tools.cmake)
  include(cmake/SpirvHoneShaders.cmake)
endif()
if(NOT SKIP_SPIRV_TOOLS_INSTALL)
  include(cmake/Install.cmake)
endif()
