# Runs Cargo. The target spirv-hone-cargo makes ${hone_archive}, and ${hone_program} unless executables are skipped.

find_program(SPIRV_HONE_CARGO cargo PATHS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
             NO_CMAKE_FIND_ROOT_PATH DOC "Cargo, Rust's build tool")
if(NOT SPIRV_HONE_CARGO)
  message(FATAL_ERROR "spirv-hone did not find cargo. Install Rust, or set SPIRV_HONE_CARGO. "
                      "To build without Rust, set SPIRV_HONE_PREBUILT to a release archive.")
endif()
execute_process(COMMAND "${SPIRV_HONE_CARGO}" -vV OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*host: ([^\n]+).*" "\\1" host_triple "${about}")
if(NOT hone_triples)
  set(hone_triples "${host_triple}")
endif()
list(JOIN hone_triples " and " named)
message(STATUS "spirv-hone: building for ${named}")

get_filename_component(cargo_dir "${SPIRV_HONE_CARGO_TARGET_DIR}" ABSOLUTE BASE_DIR "${PROJECT_BINARY_DIR}")
set(cargo_flags --locked --profile "${SPIRV_HONE_CARGO_PROFILE}" --target-dir "${cargo_dir}")
string(REGEX REPLACE "^dev$" debug profile_dir "${SPIRV_HONE_CARGO_PROFILE}")
set(with_env "${CMAKE_COMMAND}" -E env --unset=CARGO_BUILD_TARGET)
file(GLOB_RECURSE cargo_inputs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/*.rs")
list(APPEND cargo_inputs build.rs Cargo.toml Cargo.lock)

# A native build names no target, so that it can share its work with a plain `cargo build`.
if(hone_triples STREQUAL host_triple AND NOT CMAKE_CROSSCOMPILING AND NOT SPIRV_HONE_RUST_TARGET)
  set(target_flags "")
  set(result_dirs "${cargo_dir}/${profile_dir}")
else()
  list(TRANSFORM hone_triples PREPEND "--target=" OUTPUT_VARIABLE target_flags)
  list(TRANSFORM hone_triples REPLACE ".+" "${cargo_dir}/\\0/${profile_dir}" OUTPUT_VARIABLE result_dirs)
endif()

# In a cross build, Cargo links as CMake does, unless the environment names a linker for it.
foreach(triple IN LISTS hone_triples)
  string(MAKE_C_IDENTIFIER "CARGO_TARGET_${triple}_LINKER" variable)
  string(TOUPPER "${variable}" variable)
  if(NOT CMAKE_CROSSCOMPILING OR DEFINED ENV{${variable}})
    continue()
  endif()
  set(linker "${CMAKE_CXX_COMPILER}")
  set(link_arguments "")
  if(triple MATCHES "-msvc$")
    find_program(SPIRV_HONE_MSVC_LINKER NAMES lld-link link NO_CMAKE_FIND_ROOT_PATH DOC "The linker for Cargo")
    set(linker "${SPIRV_HONE_MSVC_LINKER}")
  else()
    separate_arguments(link_arguments NATIVE_COMMAND "${CMAKE_EXE_LINKER_FLAGS}")
    list(FILTER link_arguments INCLUDE REGEX "^-fuse-ld=")
    if(CMAKE_CXX_COMPILER_TARGET AND CMAKE_CXX_COMPILE_OPTIONS_TARGET)
      list(APPEND link_arguments "--target=${CMAKE_CXX_COMPILER_TARGET}")
    endif()
    if(CMAKE_SYSROOT)
      list(APPEND link_arguments "--sysroot=${CMAKE_SYSROOT}")
    endif()
  endif()
  list(TRANSFORM link_arguments REPLACE ".+" "'-Clink-arg=\\0'")
  list(JOIN link_arguments "," link_arguments)
  list(APPEND target_flags --config "target.${triple}.linker='${linker}'"
                           --config "target.${triple}.rustflags=[${link_arguments}]")
endforeach()

set(target_env "")
if(APPLE AND CMAKE_OSX_DEPLOYMENT_TARGET)
  set(sdk_Darwin MACOSX)
  set(sdk_iOS IPHONEOS)
  set(target_env "${sdk_${CMAKE_SYSTEM_NAME}}_DEPLOYMENT_TARGET=${CMAKE_OSX_DEPLOYMENT_TARGET}")
endif()

# Adds the step that brings a result out of Cargo's folder, joined over the architectures of a universal binary.
# Being a copy, it is newer than the sources even when Cargo had nothing to do.
macro(hone_take_result name output)
  list(TRANSFORM result_dirs APPEND "/${name}" OUTPUT_VARIABLE results)
  list(APPEND outputs "${output}")
  if(results MATCHES ";")
    list(APPEND copies COMMAND lipo -create ${results} -output "${output}")
  else()
    list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy "${results}" "${output}")
  endif()
endmacro()

if(hone_triples MATCHES "-msvc$")
  set(archive_name spirv_hone.lib)
else()
  set(archive_name libspirv_hone.a)
endif()
set(hone_archive "${PROJECT_BINARY_DIR}/${archive_name}")
set(cargo COMMAND ${with_env} ${target_env} "${SPIRV_HONE_CARGO}")
set(flags ${cargo_flags} ${target_flags} ${SPIRV_HONE_CARGO_FLAGS})

if(SPIRV_SKIP_EXECUTABLES)
  # An archive alone needs no linker for the target.
  set(commands ${cargo} rustc --lib --crate-type staticlib --no-default-features ${flags})
elseif(SPIRV_HONE_CARGO_PROFILE STREQUAL "archive" OR SPIRV_HONE_STATIC_TOOLS)
  # The archive and the program are each linked from the one rlib, so both get LTO, and one profile fits both.
  string(REPLACE spirv_hone spirv_hone_core archive_name "examples/${archive_name}")
  set(commands ${cargo} build --example spirv_hone_core ${flags} ${cargo} rustc --bin spirv-hone ${flags})
  if(SPIRV_HONE_STATIC_TOOLS)
    # At a fixed address, so that the grammar's tables need no relocation.
    list(APPEND commands -- -Ctarget-feature=+crt-static -Crelocation-model=static)
  endif()
else()
  set(commands ${cargo} build ${flags})
endif()
if(SPIRV_HONE_STATIC_TOOLS AND NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "SPIRV_HONE_STATIC_TOOLS is for Linux.")
endif()

set(outputs "")
set(copies "")
hone_take_result(${archive_name} "${hone_archive}")
if(NOT SPIRV_SKIP_EXECUTABLES)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/tools")
  hone_take_result("spirv-hone${CMAKE_EXECUTABLE_SUFFIX}" "${hone_program}")
endif()

add_custom_command(
  OUTPUT ${outputs}
  ${commands}
  ${copies}
  DEPENDS ${cargo_inputs}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building spirv-hone with Cargo"
  USES_TERMINAL VERBATIM)
add_custom_target(spirv-hone-cargo DEPENDS "${hone_archive}")

# Where that makes no program for this machine, spirv_hone_optimize() has one built for it.
if(SPIRV_SKIP_EXECUTABLES OR CMAKE_CROSSCOMPILING OR NOT host_triple IN_LIST hone_triples)
  set(name spirv-hone)
  if(CMAKE_HOST_WIN32)
    string(APPEND name .exe)
  endif()
  set(host_program "${PROJECT_BINARY_DIR}/host/${name}")
  add_custom_command(
    OUTPUT "${host_program}"
    COMMAND ${with_env} "${SPIRV_HONE_CARGO}" build ${cargo_flags}
    COMMAND "${CMAKE_COMMAND}" -E copy "${cargo_dir}/${profile_dir}/${name}" "${host_program}"
    DEPENDS ${cargo_inputs}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building spirv-hone for this machine with Cargo"
    USES_TERMINAL VERBATIM)
  add_custom_target(spirv-hone-host-cargo DEPENDS "${host_program}")
  add_executable(spirv-hone-host IMPORTED GLOBAL)
  set_target_properties(spirv-hone-host PROPERTIES IMPORTED_LOCATION "${host_program}")
  add_dependencies(spirv-hone-host spirv-hone-host-cargo)
endif()
