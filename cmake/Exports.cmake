# ${hone_c_functions} lists the C functions, which are all that the Rust core may export.

set(hone_c_headers spirv-tools/libspirv.h spirv-hone/hone.h)
set(hone_c_functions "")
foreach(header IN LISTS hone_c_headers)
  set(path "${CMAKE_CURRENT_LIST_DIR}/../include/${header}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(READ "${path}" text)
  string(REGEX MATCHALL "spv[A-Z][A-Za-z0-9]*\\(" found "${text}")
  string(REPLACE "(" "" found "${found}")
  list(APPEND hone_c_functions ${found})
endforeach()

# Writes a file with a line for each further argument, and leaves it alone if it is current.
function(hone_write_lines path)
  list(JOIN ARGN "\n" lines)
  file(CONFIGURE OUTPUT "${path}" CONTENT "@lines@\n" @ONLY)
endfunction()
