# The command-line tools: one program, which looks at the name that it was started under.

if(WIN32 OR CMAKE_HOST_WIN32)
  set(make copy "${hone_program}")
else()
  set(make create_symlink spirv-hone)
endif()
set(hone_aliases "")
set(commands "")
foreach(name IN LISTS hone_tool_names)
  set(path "${PROJECT_BINARY_DIR}/tools/${name}${CMAKE_EXECUTABLE_SUFFIX}")
  list(APPEND hone_aliases "${path}")
  list(APPEND commands COMMAND "${CMAKE_COMMAND}" -E ${make} "${path}")
endforeach()

# CMake reads a dependency on one of these paths as one on the imported target, which would be a cycle.
# So the step has a stamp, and follows the core, which changes together with the program.
set(stamp "${PROJECT_BINARY_DIR}/tools.stamp")
add_custom_command(OUTPUT "${stamp}" ${commands} COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
                   BYPRODUCTS ${hone_aliases} DEPENDS "${hone_core}" COMMENT "Naming spirv-hone's tools" VERBATIM)
add_custom_target(spirv-hone-tools ALL DEPENDS "${stamp}")
add_dependencies(spirv-hone-tools spirv-hone-core)

foreach(name IN ITEMS spirv-hone ${hone_tool_names})
  add_executable(${name} IMPORTED GLOBAL)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${PROJECT_BINARY_DIR}/tools/${name}${CMAKE_EXECUTABLE_SUFFIX}")
  add_dependencies(${name} spirv-hone-tools)
endforeach()

# The program that spirv_hone_optimize() runs, unless Cargo builds another for this machine.
if(NOT TARGET spirv-hone-host AND NOT CMAKE_CROSSCOMPILING)
  add_executable(spirv-hone-host ALIAS spirv-hone)
endif()
