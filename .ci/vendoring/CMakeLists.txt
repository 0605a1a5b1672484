# Uses the checkout at CHECKOUT as shaderc, SwiftShader and DiligentCore use SPIRV-Tools.
cmake_minimum_required(VERSION 3.20)
project(vendoring CXX)
set(CMAKE_CXX_STANDARD 17)

set(SPIRV_SKIP_EXECUTABLES ON CACHE BOOL "")
add_subdirectory("${CHECKOUT}" spirv-tools EXCLUDE_FROM_ALL)
set_target_properties(core_tables extinst_tables SPIRV-Tools-diff SPIRV-Tools-lint SPIRV-Tools-reduce SPIRV-Tools-shared
                      PROPERTIES FOLDER vendored)

get_directory_property(version DIRECTORY "${CHECKOUT}" DEFINITION PROJECT_VERSION)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" version "${version}")
file(READ "${spirv-tools_SOURCE_DIR}/CHANGES" changes)
if(NOT changes MATCHES "^[^\n]*\n\nv${version} ....-..-..\n")
  message(SEND_ERROR "the third line of CHANGES must have the API's version and a date")
endif()

# Each program links one archive of repacked objects, and none of the checkout's targets.
add_library(repacked STATIC $<TARGET_OBJECTS:SPIRV-Tools-static> $<TARGET_OBJECTS:SPIRV-Tools-opt>
                            $<TARGET_OBJECTS:SPIRV-Tools-link>)
set_target_properties(repacked PROPERTIES LINKER_LANGUAGE CXX)
find_package(Threads REQUIRED)
target_include_directories(repacked INTERFACE "${CHECKOUT}/include")
target_link_libraries(repacked INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(engine "${CHECKOUT}/examples/cpp/engine.cpp")
target_link_libraries(engine PRIVATE repacked)
# It throws from callbacks, which needs the core's unwind tables to be whole.
add_executable(cpp_api "${CHECKOUT}/capi-tests/cpp_api.cpp")
target_link_libraries(cpp_api PRIVATE repacked)
