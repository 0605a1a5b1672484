# The libraries. SPIRV-Tools holds the Rust core; -opt and -link are C++ alone and call into it.

function(hone_add_library name type source)
  add_library(${name} ${type} "${PROJECT_SOURCE_DIR}/src/ffi/shim/${source}")
  target_compile_features(${name} PRIVATE cxx_std_11)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  if(EMSCRIPTEN)
    # The kind of exceptions that Rust uses there. A program can have only one.
    target_compile_options(${name} PRIVATE -fwasm-exceptions)
  endif()
  if(type STREQUAL "STATIC")
    return()
  endif()
  target_compile_definitions(${name} PRIVATE SPIRV_TOOLS_IMPLEMENTATION PUBLIC SPIRV_TOOLS_SHAREDLIB)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(MSVC)
    # Exported classes have members from the standard library.
    target_compile_options(${name} PUBLIC /wd4251)
  elseif(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-dead_strip" "LINKER:-unexported_symbol,_rust_eh_personality")
    set_property(TARGET ${name} APPEND PROPERTY INSTALL_RPATH "@loader_path")
  elseif(NOT WIN32)
    set(script "${PROJECT_SOURCE_DIR}/cmake/exports.map")
    target_link_options(${name} PRIVATE "LINKER:--gc-sections" "LINKER:--version-script=${script}")
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${script}")
    set_property(TARGET ${name} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
endfunction()

# Has a DLL export these C functions. Rust marks none for export.
function(hone_export_from_dll name)
  hone_write_lines("${PROJECT_BINARY_DIR}/${name}.def" EXPORTS ${ARGN})
  target_sources(${name} PRIVATE "${PROJECT_BINARY_DIR}/${name}.def")
endfunction()

# shaderc packs $<TARGET_OBJECTS:SPIRV-Tools-static> into an archive of its own, and CMake lists there only what it has
# compiled. So it compiles an empty placeholder, whose object is then replaced with the core.
function(hone_embed_core name)
  set(placeholder "${PROJECT_BINARY_DIR}/spirv_hone_core.cpp")
  add_custom_command(OUTPUT "${placeholder}" COMMAND "${CMAKE_COMMAND}" -E touch "${placeholder}"
                     DEPENDS "${hone_core}" COMMENT "Noting a new core" VERBATIM)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  if(XCODE)
    # It has no step between compiling and archiving.
    target_sources(${name} PRIVATE "${hone_core}")
  elseif(CMAKE_GENERATOR MATCHES "Visual Studio")
    target_sources(${name} PRIVATE "${placeholder}")
    set(object "$<FILTER:$<TARGET_OBJECTS:${name}>,INCLUDE,spirv_hone_core>")
    add_custom_command(TARGET ${name} PRE_LINK COMMAND "${CMAKE_COMMAND}" -E copy "${hone_core}" "${object}" VERBATIM)
  else()
    target_sources(${name} PRIVATE "${placeholder}")
    set_property(TARGET ${name} PROPERTY CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" "-DCORE=${hone_core}"
                 -P "${PROJECT_SOURCE_DIR}/cmake/CompileCore.cmake" -- ${CMAKE_CXX_COMPILER_LAUNCHER})
    # A launcher for the whole project would be given ours as its compiler.
    set_property(TARGET ${name} PROPERTY RULE_LAUNCH_COMPILE "")
  endif()
  # Where the core is an archive, lib.exe takes in its members. llvm-ar has to be told to.
  if(NOT hone_core MATCHES "\\.o$" AND NOT MSVC)
    set_property(TARGET ${name} APPEND PROPERTY STATIC_LIBRARY_OPTIONS -L)
  endif()
endfunction()

function(hone_add_core_library name type)
  hone_add_library(${name} ${type} libspirv.cpp)
  add_dependencies(${name} spirv-hone-core)
  if(type STREQUAL "STATIC")
    hone_embed_core(${name})
  else()
    target_link_libraries(${name} PRIVATE "${hone_core}")
    if(WIN32)
      hone_export_from_dll(${name} ${hone_c_functions})
    endif()
  endif()
  target_link_libraries(${name} PRIVATE ${hone_system_libraries})
endfunction()

hone_add_core_library(SPIRV-Tools-static STATIC)
set(hone_core_targets SPIRV-Tools-static)
if(hone_can_share)
  hone_add_core_library(SPIRV-Tools-shared SHARED)
  list(APPEND hone_core_targets SPIRV-Tools-shared)
else()
  # DiligentCore sets properties on it.
  add_custom_target(SPIRV-Tools-shared)
endif()
if(BUILD_SHARED_LIBS AND hone_can_share)
  set(hone_library_type SHARED)
  hone_add_core_library(SPIRV-Tools SHARED)
  list(APPEND hone_core_targets SPIRV-Tools)
else()
  set(hone_library_type STATIC)
  add_library(SPIRV-Tools ALIAS SPIRV-Tools-static)
endif()
# With the MSVC ABI, the DLL's import library has that name.
if(NOT (hone_library_type STREQUAL "SHARED" AND CMAKE_IMPORT_LIBRARY_SUFFIX STREQUAL CMAKE_STATIC_LIBRARY_SUFFIX))
  set_target_properties(SPIRV-Tools-static PROPERTIES OUTPUT_NAME SPIRV-Tools)
endif()

hone_add_library(SPIRV-Tools-opt ${hone_library_type} optimizer.cpp)
target_link_libraries(SPIRV-Tools-opt PUBLIC SPIRV-Tools)
hone_add_library(SPIRV-Tools-link ${hone_library_type} linker.cpp)
target_link_libraries(SPIRV-Tools-link PUBLIC SPIRV-Tools-opt)

# SPIRV-Tools installs no header for these three, and here their code is in the tools alone. So each only brings -opt.
set(hone_tool_libraries SPIRV-Tools-diff SPIRV-Tools-lint SPIRV-Tools-reduce)
foreach(name IN LISTS hone_tool_libraries)
  add_library(${name} INTERFACE)
  target_link_libraries(${name} INTERFACE SPIRV-Tools-opt)
endforeach()

# Bindings look the optimizer's C functions up in the -opt DLL, and Windows does not search a DLL's dependencies.
if(WIN32 AND hone_library_type STREQUAL "SHARED")
  set(functions ${hone_c_functions})
  list(FILTER functions INCLUDE REGEX "^spvOptimizer")
  list(FILTER functions EXCLUDE REGEX "^spvOptimizerOptions")
  hone_export_from_dll(SPIRV-Tools-opt ${functions})
endif()
