# Makes ${hone_core} from ${hone_archive}.
#
# Two Rust archives in one program collide on the standard library's symbols. So ours is linked into one object first,
# in which only the C functions stay global.

set(hone_core "${PROJECT_BINARY_DIR}/spirv_hone.o")
set(whole "${PROJECT_BINARY_DIR}/spirv_hone-whole.o")
set(symbols_file "${PROJECT_BINARY_DIR}/core-symbols.txt")
set(symbols ${hone_c_functions})
if(APPLE OR (WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 4))
  list(TRANSFORM symbols PREPEND _)
endif()

if(WIN32 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Microsoft's linker and LLD cannot write a COFF object, so the archive stays as it is.
  set(hone_core "${hone_archive}")
  set(prelink "")

elseif(WIN32)
  # ld takes a mention of _tls_used for an error even here, so the symbol passes through under another name.
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(format pe-i386)
    set(tls ___wrap__tls_used=__tls_used)
  else()
    set(format pe-x86-64)
    set(tls __wrap__tls_used=_tls_used)
  endif()
  set(script "${CMAKE_CURRENT_LIST_DIR}/prelink-mingw.ld")
  list(TRANSFORM symbols PREPEND -u OUTPUT_VARIABLE roots)
  set(prelink DEPENDS "${script}"
              COMMAND "${CMAKE_CXX_COMPILER}" -r -nostdlib -T "${script}" -Wl,--oformat=${format},--wrap=_tls_used
                      ${roots} "${hone_archive}" -lntdll -luserenv -lws2_32 -o "${whole}"
              COMMAND "${CMAKE_OBJCOPY}" "--keep-global-symbols=${symbols_file}" --redefine-sym ${tls}
                      "${whole}" "${hone_core}")

elseif(APPLE)
  list(TRANSFORM symbols PREPEND "-Wl,-u," OUTPUT_VARIABLE flags)
  # Unwind tables find this routine by name, so it must stay global. Being weak, it yields to another Rust library's.
  list(APPEND symbols _rust_eh_personality)
  hone_write_lines("${PROJECT_BINARY_DIR}/weak-symbols.txt" _rust_eh_personality)
  list(APPEND flags -Xlinker -force_symbols_weak_list -Xlinker "${PROJECT_BINARY_DIR}/weak-symbols.txt")

  # The standard library carries bitcode that Apple's tools are too old to read.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "LINKER:-bitcode_process_mode,strip" SPIRV_HONE_LINKER_STRIPS_BITCODE)
  if(SPIRV_HONE_LINKER_STRIPS_BITCODE)
    list(APPEND flags -Wl,-bitcode_process_mode,strip)
  endif()

  # Clang's spelling of the same targets.
  foreach(triple IN LISTS hone_triples)
    string(REGEX MATCH "^([^-]+)-apple-([a-z]+)(.*)" triple "${triple}")
    string(REPLACE aarch64 arm64 arch "${CMAKE_MATCH_1}")
    string(REPLACE darwin macos system "${CMAKE_MATCH_2}")
    string(REPLACE -sim -simulator variant "${CMAKE_MATCH_3}")
    if(arch STREQUAL "x86_64" AND NOT system STREQUAL "macos" AND NOT variant)
      set(variant -simulator)
    endif()
    list(APPEND flags -arch ${arch})
  endforeach()
  set(prelink COMMAND "${CMAKE_CXX_COMPILER}" "--target=${arch}-apple-${system}${CMAKE_OSX_DEPLOYMENT_TARGET}${variant}"
                      -r -nostdlib ${flags} -exported_symbols_list "${symbols_file}" "${hone_archive}" -o "${hone_core}")

elseif(EMSCRIPTEN)
  # No tool makes the symbols of a WebAssembly object local.
  set(prelink COMMAND "${CMAKE_CXX_COMPILER}" -r -Wl,--whole-archive "${hone_archive}" -o "${hone_core}")

else()
  list(TRANSFORM symbols PREPEND "--undefined=" OUTPUT_VARIABLE flags)
  # LLD cannot tell the machine from an archive alone, and -m32 does not change GNU ld's default.
  set(emulation_aarch64 aarch64linux)
  set(emulation_armv7 armelf_linux_eabi)
  set(emulation_i686 elf_i386)
  set(emulation_x86_64 elf_x86_64)
  string(REGEX MATCH "^[^-]+" arch "${hone_triples}")
  if(DEFINED emulation_${arch})
    list(APPEND flags -m ${emulation_${arch}})
  endif()
  # LLD would collect the unwind tables too, as no code refers to them.
  execute_process(COMMAND "${CMAKE_LINKER}" --version OUTPUT_VARIABLE about)
  if(about MATCHES "^GNU ld")
    list(APPEND flags --gc-sections)
  endif()
  # Without .group, a linker cannot swap our now local sections for another archive's of the same name.
  # Stripping drops the references of collected code, which would turn another archive's weak ones strong.
  set(prelink COMMAND "${CMAKE_LINKER}" -r ${flags} "${hone_archive}" -o "${whole}"
              COMMAND "${CMAKE_OBJCOPY}" "--keep-global-symbols=${symbols_file}" --strip-unneeded
                      -R .group -R .llvmbc -R .llvmcmd "${whole}" "${hone_core}")
endif()

if(prelink)
  hone_write_lines("${symbols_file}" ${symbols})
  add_custom_command(OUTPUT "${hone_core}" ${prelink} DEPENDS "${hone_archive}" "${symbols_file}"
                     COMMENT "Linking spirv-hone's core into one object" VERBATIM)
endif()
add_custom_target(spirv-hone-core DEPENDS "${hone_core}")
add_dependencies(spirv-hone-core spirv-hone-cargo)
