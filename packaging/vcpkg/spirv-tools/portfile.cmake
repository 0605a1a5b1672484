# An overlay port that builds the checkout around it. It has SPIRV-Tools' name, so glslang's and shaderc's ports use it.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

vcpkg_check_features(OUT_FEATURE_OPTIONS options INVERTED_FEATURES tools SPIRV_SKIP_EXECUTABLES)
# The debug and the release libraries hold the same core, so Cargo builds it once.
vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}"
                      OPTIONS ${options} "-DSPIRV_HONE_CARGO_TARGET_DIR=${CURRENT_BUILDTREES_DIR}/cargo"
                      MAYBE_UNUSED_VARIABLES SPIRV_HONE_CARGO_TARGET_DIR)
vcpkg_cmake_install()

set(packages SPIRV-Tools SPIRV-Tools-opt SPIRV-Tools-link SPIRV-Tools-diff SPIRV-Tools-lint SPIRV-Tools-reduce)
if("tools" IN_LIST FEATURES)
  list(APPEND packages SPIRV-Tools-tools)
  vcpkg_copy_tools(TOOL_NAMES spirv-as spirv-cfg spirv-diff spirv-dis spirv-link spirv-lint spirv-objdump spirv-opt
                              spirv-reduce spirv-val spirv-hone AUTO_CLEAN)
endif()
foreach(package IN LISTS packages)
  vcpkg_cmake_config_fixup(PACKAGE_NAME ${package} CONFIG_PATH lib/cmake/${package} DO_NOT_DELETE_PARENT_CONFIG_PATH)
endforeach()
if("tools" IN_LIST FEATURES)
  vcpkg_replace_string("${CURRENT_PACKAGES_DIR}/share/SPIRV-Tools-tools/SPIRV-Tools-toolsConfig.cmake" /bin/ /tools/${PORT}/)
endif()
vcpkg_fixup_pkgconfig()

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share"
                    "${CURRENT_PACKAGES_DIR}/lib/cmake" "${CURRENT_PACKAGES_DIR}/debug/lib/cmake")
# SPIRV-Tools-shared is a DLL, and SPIRV-Tools-static an archive, whatever the triplet's linkage is.
set(VCPKG_POLICY_DLLS_IN_STATIC_LIBRARY enabled)
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
