# A compiler launcher: cmake -DCORE=FILE -P CompileCore.cmake -- COMMAND...
# It runs the command, and if that made the placeholder's object, puts CORE in its place.

set(command "")
set(started OFF)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE ${last})
  string(REPLACE ";" "\\;" argument "${CMAKE_ARGV${index}}")
  if(started)
    list(APPEND command "${argument}")
  elseif(argument STREQUAL "--")
    set(started ON)
  endif()
  if(argument MATCHES "^([-/]Fo)?(.*spirv_hone_core[.a-z]*\\.o(bj)?)$")
    set(object "${CMAKE_MATCH_2}")
  endif()
endforeach()

execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
if(DEFINED object)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E copy "${CORE}" "${object}" COMMAND_ERROR_IS_FATAL ANY)
endif()
