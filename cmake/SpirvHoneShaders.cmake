# spirv_hone_optimize(<target> SHADERS <file.spv>... OUTPUT_DIRECTORY <dir>
#                     [BASE_DIRECTORY <dir>] [FLAGS <flag>...] [OUTPUTS <variable>])
#
# Adds one build step for each shader, and a target in ALL that needs them all. A shader keeps its path below
# BASE_DIRECTORY, which is the current source directory by default; one from elsewhere keeps its file name.
# FLAGS are spirv-opt's, and -O by default. OUTPUTS receives the paths of the optimized files.
function(spirv_hone_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_DIRECTORY;BASE_DIRECTORY;OUTPUTS" "SHADERS;FLAGS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_OUTPUT_DIRECTORY)
    message(FATAL_ERROR "usage: spirv_hone_optimize(<target> SHADERS <file.spv>... OUTPUT_DIRECTORY <dir> "
                        "[BASE_DIRECTORY <dir>] [FLAGS <flag>...] [OUTPUTS <variable>])")
  endif()
  if(NOT DEFINED arg_FLAGS)
    set(arg_FLAGS -O)
  endif()
  # A cross build cannot run the target's program.
  if(TARGET spirv-hone-host AND NOT SPIRV_HONE_HOST_PROGRAM)
    set(program "$<TARGET_FILE:spirv-hone-host>")
    set(built_by spirv-hone-host)
  else()
    find_program(SPIRV_HONE_HOST_PROGRAM spirv-hone DOC "A spirv-hone that runs on this machine"
                 NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH NO_CMAKE_FIND_ROOT_PATH)
    if(NOT SPIRV_HONE_HOST_PROGRAM)
      message(FATAL_ERROR "spirv_hone_optimize needs a spirv-hone that runs on this machine. "
                          "Put one on the path, or set SPIRV_HONE_HOST_PROGRAM.")
    endif()
    set(program "${SPIRV_HONE_HOST_PROGRAM}")
    set(built_by "")
  endif()
  get_filename_component(base "${arg_BASE_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
  get_filename_component(root "${arg_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  set(outputs "")
  foreach(shader IN LISTS arg_SHADERS)
    get_filename_component(input "${shader}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
    file(RELATIVE_PATH name "${base}" "${input}")
    if(name MATCHES "^\\.\\./" OR IS_ABSOLUTE "${name}")
      get_filename_component(name "${input}" NAME)
    endif()
    set(output "${root}/${name}")
    if(output STREQUAL input OR DEFINED "taken ${name}")
      message(FATAL_ERROR "spirv_hone_optimize: ${output} would be overwritten. "
                          "Choose another OUTPUT_DIRECTORY or BASE_DIRECTORY.")
    endif()
    set("taken ${name}" ON)
    get_filename_component(folder "${output}" DIRECTORY)
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${program}" opt ${arg_FLAGS} "${input}" -o "${output}"
      DEPENDS "${input}" "${program}" ${built_by}
      COMMENT "Optimizing ${name}"
      VERBATIM)
    list(APPEND outputs "${output}")
  endforeach()

  add_custom_target(${target} ALL DEPENDS ${outputs})
  if(arg_OUTPUTS)
    set(${arg_OUTPUTS} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()
