# What Rust needs to know of the platform: ${hone_triples}, and ${hone_system_libraries}.

# Appends the Rust target that the C++ compiler builds for, if rust_target.cpp knows it. It runs nothing.
function(hone_append_triple list)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(hone_probe "${PROJECT_BINARY_DIR}/rust_target" "${CMAKE_CURRENT_LIST_DIR}/rust_target.cpp"
              OUTPUT_VARIABLE output CXX_STANDARD 11)
  if(output MATCHES "rust-target=([a-z0-9_]+-[a-z0-9-]+)")
    set(${list} ${${list}} "${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()

# There is one for each architecture of a universal binary. There is none for a host that the probe does not know.
set(hone_triples "${SPIRV_HONE_RUST_TARGET}")
if(NOT hone_triples AND APPLE AND CMAKE_OSX_ARCHITECTURES)
  foreach(CMAKE_TRY_COMPILE_OSX_ARCHITECTURES IN LISTS CMAKE_OSX_ARCHITECTURES)
    hone_append_triple(hone_triples)
  endforeach()
elseif(NOT hone_triples)
  hone_append_triple(hone_triples)
endif()
if(CMAKE_CROSSCOMPILING AND NOT hone_triples)
  message(FATAL_ERROR "spirv-hone cannot tell which Rust target this compiler builds for. Set SPIRV_HONE_RUST_TARGET.")
endif()

# What Rust's standard library needs.
if(WIN32)
  set(hone_system_libraries kernel32 ntdll userenv ws2_32 dbghelp advapi32 bcrypt)
elseif(APPLE)
  set(hone_system_libraries iconv)
elseif(ANDROID)
  set(hone_system_libraries dl m)
elseif(EMSCRIPTEN)
  set(hone_system_libraries -fwasm-exceptions)
else()
  set(hone_system_libraries pthread ${CMAKE_DL_LIBS} m)
endif()
