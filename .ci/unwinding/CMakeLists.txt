# A panic must unwind through pre-linked code. No input makes spirv-hone panic, so another library takes its place.
cmake_minimum_required(VERSION 3.20)
project(unwinding CXX)

get_filename_component(checkout ../.. ABSOLUTE)
include("${checkout}/cmake/Platform.cmake")
include("${checkout}/cmake/Exports.cmake")

set(hone_c_functions other_library_works)
set(hone_archive "${PROJECT_BINARY_DIR}/libother.a")
add_custom_command(OUTPUT "${hone_archive}" VERBATIM COMMAND rustc "--target=${hone_triples}" --crate-type staticlib
                   "${checkout}/.ci/other_library.rs" -o "${hone_archive}")
add_custom_target(spirv-hone-cargo DEPENDS "${hone_archive}")
include("${checkout}/cmake/Prelink.cmake")

add_executable(unwinds unwinds.cpp "${hone_core}")
add_dependencies(unwinds spirv-hone-core)
target_link_libraries(unwinds PRIVATE ${hone_system_libraries})
