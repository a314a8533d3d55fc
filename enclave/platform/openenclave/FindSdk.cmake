# Sets STAMPEDE_HAVE_OPENENCLAVE if the Open Enclave SDK is installed and can be used.

set(STAMPEDE_OPENENCLAVE /opt/openenclave CACHE PATH
    "Where the Open Enclave SDK is installed. Empty to build without it")
set(STAMPEDE_HAVE_OPENENCLAVE OFF CACHE INTERNAL "")
if(STAMPEDE_SANITIZE OR STAMPEDE_FUZZ)
  return()  # An enclave has no runtime for either.
endif()
if(NOT STAMPEDE_OPENENCLAVE OR NOT EXISTS ${STAMPEDE_OPENENCLAVE}/bin/oesign)
  message(STATUS "No Open Enclave SDK: `--tee openenclave` is left out")
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  message(STATUS "Open Enclave needs Clang: `--tee openenclave` is left out")
  return()
endif()

find_package(PkgConfig REQUIRED)
list(PREPEND CMAKE_PREFIX_PATH ${STAMPEDE_OPENENCLAVE})
pkg_check_modules(OE_ENCLAVE REQUIRED QUIET oeenclave-clang++)
pkg_check_modules(OE_HOST REQUIRED QUIET oehost-clang++)
pkg_check_modules(OE_VERIFIER REQUIRED QUIET oehostverify-clang++)
set(STAMPEDE_HAVE_OPENENCLAVE ON CACHE INTERNAL "")

# Generates the `trusted` or `untrusted` side of stampede.edl, and names its C file in `result`.
function(stampede_edl_stubs result side)
  set(edl ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/stampede.edl)
  string(SUBSTRING ${side} 0 1 letter)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/stampede_${letter})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
    COMMAND ${STAMPEDE_OPENENCLAVE}/bin/oeedger8r --${side} ${edl}
            --search-path ${STAMPEDE_OPENENCLAVE}/include
    DEPENDS ${edl})
  set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -w)
  set(${result} ${stem}.c PARENT_SCOPE)
endfunction()
