# Runs Cargo. The target spirv-hone-cargo makes ${hone_archive}, and ${hone_program} unless executables are skipped.

find_program(SPIRV_HONE_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin"
             NO_CMAKE_FIND_ROOT_PATH DOC "Cargo, Rust's build tool")
if(NOT SPIRV_HONE_CARGO)
  message(FATAL_ERROR "spirv-hone needs Rust, and cargo was not found. Install Rust, or set SPIRV_HONE_CARGO.")
endif()

# The triple that CMake's target implies, or nothing for the host.
function(hone_implied_triple result)
  if(ANDROID)
    set(triple_arm64-v8a aarch64-linux-android)
    set(triple_armeabi-v7a armv7-linux-androideabi)
    set(triple_x86 i686-linux-android)
    set(triple_x86_64 x86_64-linux-android)
    set(triple "${triple_${CMAKE_ANDROID_ARCH_ABI}}")
  elseif(APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";")
    message(FATAL_ERROR "spirv-hone builds for one architecture at a time. Build each, and join them with lipo.")
  elseif(CMAKE_SYSTEM_NAME STREQUAL "Darwin" AND CMAKE_OSX_ARCHITECTURES)
    string(REPLACE arm64 aarch64 triple "${CMAKE_OSX_ARCHITECTURES}-apple-darwin")
  elseif(MSVC)
    set(triple_ARM64 aarch64-pc-windows-msvc)
    set(triple_X86 i686-pc-windows-msvc)
    set(triple_x64 x86_64-pc-windows-msvc)
    set(triple "${triple_${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}}")
  elseif(MINGW AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT CMAKE_SYSTEM_PROCESSOR MATCHES "ARM64|aarch64")
    set(triple x86_64-pc-windows-gnu)
  else()
    set(triple "")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT triple)
    message(FATAL_ERROR "To cross-compile spirv-hone, set SPIRV_HONE_RUST_TARGET to a Rust target triple.")
  endif()
  set(${result} "${triple}" PARENT_SCOPE)
endfunction()

set(triple "${SPIRV_HONE_RUST_TARGET}")
if(NOT triple)
  hone_implied_triple(triple)
endif()

get_filename_component(cargo_dir "${SPIRV_HONE_CARGO_TARGET_DIR}" ABSOLUTE BASE_DIR "${PROJECT_BINARY_DIR}")
set(cargo_flags --locked --profile "${SPIRV_HONE_CARGO_PROFILE}" --target-dir "${cargo_dir}")
set(cargo_env "")
if(triple)
  list(APPEND cargo_flags --target "${triple}")
  string(APPEND cargo_dir "/${triple}")
endif()
if(SPIRV_HONE_CARGO_PROFILE STREQUAL "dev")
  string(APPEND cargo_dir /debug)
else()
  string(APPEND cargo_dir "/${SPIRV_HONE_CARGO_PROFILE}")
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Darwin" AND CMAKE_OSX_DEPLOYMENT_TARGET)
  list(APPEND cargo_env "MACOSX_DEPLOYMENT_TARGET=${CMAKE_OSX_DEPLOYMENT_TARGET}")
endif()
if(CMAKE_CROSSCOMPILING AND NOT MSVC AND NOT APPLE)
  string(MAKE_C_IDENTIFIER "CARGO_TARGET_${triple}" key)
  string(TOUPPER "${key}" key)
  list(APPEND cargo_env "${key}_LINKER=${CMAKE_CXX_COMPILER}")
  if(CMAKE_CXX_COMPILER_TARGET)
    list(APPEND cargo_env "${key}_RUSTFLAGS=-Clink-arg=--target=${CMAKE_CXX_COMPILER_TARGET}")
  endif()
endif()

if(MSVC)
  set(archive_name spirv_hone.lib)
else()
  set(archive_name libspirv_hone.a)
endif()
set(hone_archive "${PROJECT_BINARY_DIR}/${archive_name}")
set(hone_program "${PROJECT_BINARY_DIR}/tools/spirv-hone${CMAKE_EXECUTABLE_SUFFIX}")

# The outputs are copies, so that they are newer than the sources even when Cargo had nothing to do.
set(outputs "${hone_archive}")
set(copies COMMAND "${CMAKE_COMMAND}" -E copy "${cargo_dir}/${archive_name}" "${hone_archive}")
if(SPIRV_SKIP_EXECUTABLES)
  # An archive alone needs no linker for the target.
  set(cargo_command rustc --lib --crate-type staticlib --no-default-features)
else()
  set(cargo_command build)
  list(APPEND outputs "${hone_program}")
  list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy "${cargo_dir}/spirv-hone${CMAKE_EXECUTABLE_SUFFIX}" "${hone_program}")
endif()

file(GLOB_RECURSE rust_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/*.rs")
add_custom_command(
  OUTPUT ${outputs}
  COMMAND "${CMAKE_COMMAND}" -E env ${cargo_env} "${SPIRV_HONE_CARGO}" ${cargo_command} ${cargo_flags}
  ${copies}
  DEPENDS ${rust_sources} build.rs Cargo.toml Cargo.lock
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building spirv-hone with Cargo"
  USES_TERMINAL VERBATIM)
add_custom_target(spirv-hone-cargo DEPENDS "${hone_archive}")

# What Rust's standard library needs.
if(WIN32)
  set(hone_system_libraries kernel32 ntdll userenv ws2_32 dbghelp advapi32 bcrypt)
elseif(APPLE)
  set(hone_system_libraries iconv)
elseif(ANDROID)
  set(hone_system_libraries dl m)
else()
  set(hone_system_libraries pthread ${CMAKE_DL_LIBS} m)
endif()
