# The libraries. SPIRV-Tools holds the Rust core; -opt and -link are C++ alone and call into it.

# The C functions, which are all that the core may export.
set(c_headers "${PROJECT_SOURCE_DIR}/include/spirv-tools/libspirv.h" "${PROJECT_SOURCE_DIR}/include/spirv-hone/hone.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${c_headers})
set(c_functions "")
foreach(header IN LISTS c_headers)
  file(READ "${header}" text)
  string(REGEX MATCHALL "spv[A-Z][A-Za-z0-9]*\\(" found "${text}")
  string(REPLACE "(" "" found "${found}")
  list(APPEND c_functions ${found})
endforeach()

# Writes a file with a line for each C function, and leaves it alone if it is current.
function(hone_list_functions path heading prefix)
  list(JOIN c_functions "\n${prefix}" lines)
  file(CONFIGURE OUTPUT "${path}" CONTENT "${heading}${prefix}${lines}\n" @ONLY)
endfunction()

# Two Rust archives in one program collide on the standard library's symbols.
# So ours is linked into one object first, in which only the C functions stay global.
set(symbols "${PROJECT_BINARY_DIR}/c-functions.txt")
set(core "${PROJECT_BINARY_DIR}/spirv_hone${CMAKE_CXX_OUTPUT_EXTENSION}")
if(WIN32)
  # COFF linkers cannot do that, so there the archive is linked as it is.
  set(core "")
  hone_list_functions("${PROJECT_BINARY_DIR}/core.def" "EXPORTS\n" "  ")
  add_custom_target(spirv-hone-core)
elseif(APPLE)
  hone_list_functions("${symbols}" "" "_")
  list(TRANSFORM c_functions PREPEND "-Wl,-u,_" OUTPUT_VARIABLE roots)
  if(CMAKE_OSX_ARCHITECTURES)
    list(APPEND roots -arch "${CMAKE_OSX_ARCHITECTURES}")
  endif()
  if(CMAKE_OSX_SYSROOT AND IS_DIRECTORY "${CMAKE_OSX_SYSROOT}")
    list(APPEND roots -isysroot "${CMAKE_OSX_SYSROOT}")
  endif()
  set(prelink COMMAND "${CMAKE_CXX_COMPILER}" -r -nostdlib ${roots} -exported_symbols_list "${symbols}"
                      "${hone_archive}" -o "${core}")
else()
  hone_list_functions("${symbols}" "" "")
  list(TRANSFORM c_functions PREPEND "--undefined=" OUTPUT_VARIABLE roots)
  # Without .group, a linker cannot swap our now local sections for another archive's of the same name.
  # Stripping drops the references of collected code, which would turn another archive's weak ones strong.
  set(prelink COMMAND "${CMAKE_LINKER}" -r --gc-sections ${roots} "${hone_archive}" -o "${core}.whole"
              COMMAND "${CMAKE_OBJCOPY}" "--keep-global-symbols=${symbols}" --strip-unneeded
                      -R .group -R .llvmbc -R .llvmcmd "${core}.whole" "${core}")
endif()
if(core)
  add_custom_command(OUTPUT "${core}" ${prelink} DEPENDS "${hone_archive}" "${symbols}"
                     COMMENT "Linking spirv-hone's core into one object" VERBATIM)
  add_custom_target(spirv-hone-core DEPENDS "${core}")
endif()
add_dependencies(spirv-hone-core spirv-hone-cargo)

function(hone_add_library name type source)
  add_library(${name} ${type} "${PROJECT_SOURCE_DIR}/src/ffi/shim/${source}")
  target_compile_features(${name} PRIVATE cxx_std_11)
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                            "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  if(type STREQUAL "STATIC")
    return()
  endif()
  target_compile_definitions(${name} PRIVATE SPIRV_TOOLS_IMPLEMENTATION PUBLIC SPIRV_TOOLS_SHAREDLIB)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(MSVC)
    # Exported classes have members from the standard library.
    target_compile_options(${name} PUBLIC /wd4251)
  elseif(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-dead_strip" "LINKER:-exported_symbol,_spv*"
                        "LINKER:-exported_symbol,__ZN*8spvtools*")
    set_property(TARGET ${name} APPEND PROPERTY INSTALL_RPATH "@loader_path")
  elseif(NOT WIN32)
    set(script "${PROJECT_SOURCE_DIR}/cmake/exports.map")
    target_link_options(${name} PRIVATE "LINKER:--gc-sections" "LINKER:--version-script=${script}")
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${script}")
    set_property(TARGET ${name} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
endfunction()

function(hone_add_core_library name type)
  hone_add_library(${name} ${type} libspirv.cpp)
  add_dependencies(${name} spirv-hone-core)
  if(core)
    target_sources(${name} PRIVATE "${core}")
  elseif(type STREQUAL "SHARED")
    target_sources(${name} PRIVATE "${PROJECT_BINARY_DIR}/core.def")
    target_link_libraries(${name} PRIVATE "${hone_archive}")
  else()
    target_link_libraries(${name} INTERFACE "$<BUILD_INTERFACE:${hone_archive}>"
                          "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${archive_name}>")
  endif()
  target_link_libraries(${name} PRIVATE ${hone_system_libraries})
endfunction()

hone_add_core_library(SPIRV-Tools-static STATIC)
hone_add_core_library(SPIRV-Tools-shared SHARED)
set(hone_core_targets SPIRV-Tools-static SPIRV-Tools-shared)
if(BUILD_SHARED_LIBS)
  set(type SHARED)
  hone_add_core_library(SPIRV-Tools SHARED)
  list(APPEND hone_core_targets SPIRV-Tools)
else()
  set(type STATIC)
  add_library(SPIRV-Tools ALIAS SPIRV-Tools-static)
endif()
# With MSVC, the DLL's import library has that name.
if(NOT (BUILD_SHARED_LIBS AND MSVC))
  set_target_properties(SPIRV-Tools-static PROPERTIES OUTPUT_NAME SPIRV-Tools)
endif()

hone_add_library(SPIRV-Tools-opt ${type} optimizer.cpp)
target_link_libraries(SPIRV-Tools-opt PUBLIC SPIRV-Tools)
hone_add_library(SPIRV-Tools-link ${type} linker.cpp)
target_link_libraries(SPIRV-Tools-link PUBLIC SPIRV-Tools-opt)
