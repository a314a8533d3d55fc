# Builds the programs of an application, whose sources define stampede::application():
#
#   stampede_add_application(name source... [KEY signer.pem] [SETTINGS enclave.conf])
#
# They go into the directory `name` of the build tree, under the names that STAMPEDE_BIN expects:
# stampede-replica, stampede-sim and, with Open Enclave and Clang, stampede-enclave.signed.
function(stampede_add_application name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "KEY;SETTINGS" "")
  add_library(${name}-objects OBJECT ${given_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}-objects PRIVATE stampede::replica)
  add_executable(${name}-replica)
  add_executable(${name}-sim)
  set(programs replica sim)
  foreach(program ${programs})
    target_link_libraries(${name}-${program} PRIVATE ${name}-objects stampede::${program}_main)
  endforeach()
  if(TARGET stampede::enclave_main AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    add_executable(${name}-enclave ${given_UNPARSED_ARGUMENTS})
    target_link_libraries(${name}-enclave PRIVATE stampede::enclave_main)
    list(APPEND programs enclave)
  endif()
  foreach(program ${programs})
    set_target_properties(${name}-${program} PROPERTIES
      OUTPUT_NAME stampede-${program} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${name})
  endforeach()
  if(TARGET ${name}-enclave)
    stampede_sign_enclave(${name}-enclave KEY ${given_KEY} SETTINGS ${given_SETTINGS})
  endif()
endfunction()
