# Uses the installed packages of diff, lint and reduce, and starts every tool under its own name.
cmake_minimum_required(VERSION 3.20)
project(tool-box C)

add_executable(engine ../../examples/c/engine.c)
foreach(name IN ITEMS diff lint reduce)
  find_package(SPIRV-Tools-${name} CONFIG REQUIRED)
  target_link_libraries(engine PRIVATE ${SPIRV-Tools-${name}_LIBRARIES})
endforeach()

find_package(SPIRV-Tools-tools CONFIG REQUIRED)
foreach(name IN ITEMS as cfg diff dis link lint objdump opt reduce val)
  get_target_property(program spirv-${name} IMPORTED_LOCATION)
  execute_process(COMMAND "${program}" --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  if(NOT help MATCHES "Usage: spirv-${name} ")
    message(SEND_ERROR "spirv-${name} is another tool")
  endif()
endforeach()
