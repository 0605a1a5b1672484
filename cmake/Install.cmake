# Installs the headers, libraries, tools, CMake packages and pkg-config files. Every path in them is relative.

include(CMakePackageConfigHelpers)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

# What Prebuilt.cmake reads. Only a release archive asks for this component.
get_filename_component(core_name "${hone_core}" NAME)
file(CONFIGURE OUTPUT core.cmake @ONLY CONTENT [[
set(prebuilt_version "@hone_version@")
set(prebuilt_triples "@hone_triples@")
set(prebuilt_core "@core_name@")
]])
install(FILES "${hone_core}" "${PROJECT_BINARY_DIR}/core.cmake" DESTINATION lib/spirv-hone COMPONENT spirv-hone-core EXCLUDE_FROM_ALL)

function(hone_install_config package template)
  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/${package}")
  configure_package_config_file("${PROJECT_SOURCE_DIR}/cmake/${template}" "${PROJECT_BINARY_DIR}/${package}Config.cmake"
    INSTALL_DESTINATION "${folder}" PATH_VARS CMAKE_INSTALL_BINDIR NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
  install(FILES "${PROJECT_BINARY_DIR}/${package}Config.cmake" ${ARGN} DESTINATION "${folder}")
endfunction()

function(hone_install_libraries package dependency)
  install(TARGETS ${ARGN} EXPORT ${package}Targets)
  install(EXPORT ${package}Targets DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/${package}")
  hone_install_config(${package} LibraryConfig.cmake.in)
endfunction()

hone_install_libraries(SPIRV-Tools "" ${hone_core_targets})
hone_install_libraries(SPIRV-Tools-opt SPIRV-Tools SPIRV-Tools-opt)
foreach(name IN ITEMS SPIRV-Tools-link ${hone_tool_libraries})
  hone_install_libraries(${name} SPIRV-Tools-opt ${name})
endforeach()
if(NOT SPIRV_SKIP_EXECUTABLES)
  install(PROGRAMS "${hone_program}" ${hone_aliases} DESTINATION "${CMAKE_INSTALL_BINDIR}")
  hone_install_config(SPIRV-Tools-tools ToolsConfig.cmake.in "${PROJECT_SOURCE_DIR}/cmake/SpirvHoneShaders.cmake")
endif()

function(hone_install_pkg_config name)
  list(TRANSFORM ARGN PREPEND -l REGEX "^[^-]" OUTPUT_VARIABLE libraries)
  list(JOIN libraries " " libraries)
  file(RELATIVE_PATH includes "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  file(RELATIVE_PATH prefix "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_PREFIX}")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/SPIRV-Tools.pc.in" "${PROJECT_BINARY_DIR}/${name}.pc" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

set(libraries SPIRV-Tools-link SPIRV-Tools-opt SPIRV-Tools)
if(hone_library_type STREQUAL "STATIC")
  list(APPEND libraries ${hone_system_libraries})
endif()
hone_install_pkg_config(SPIRV-Tools ${libraries})
if(hone_can_share)
  hone_install_pkg_config(SPIRV-Tools-shared SPIRV-Tools-shared)
endif()
