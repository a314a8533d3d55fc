# Signs the enclave that `target` builds, as that file's name followed by ".signed":
#
#   stampede_sign_enclave(target [KEY signer.pem] [SETTINGS enclave.conf])
#
# Without KEY it makes one that is good for nothing but this build tree. The target that it adds is
# `target`-signed.
function(stampede_sign_enclave target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "KEY;SETTINGS" "")
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "An enclave needs Clang: configure with -DCMAKE_CXX_COMPILER=clang++-19")
  endif()
  if(NOT given_SETTINGS)
    set(given_SETTINGS ${STAMPEDE_ENCLAVE_SETTINGS})
  endif()
  if(NOT given_KEY)
    set(given_KEY ${CMAKE_CURRENT_BINARY_DIR}/${target}-throwaway-signer.pem)
    add_custom_command(OUTPUT ${given_KEY} COMMAND openssl genrsa -3 -out ${given_KEY} 3072 VERBATIM)
  endif()
  cmake_path(ABSOLUTE_PATH given_KEY)
  cmake_path(ABSOLUTE_PATH given_SETTINGS)

  get_target_property(directory ${target} RUNTIME_OUTPUT_DIRECTORY)
  if(NOT directory)
    get_target_property(directory ${target} BINARY_DIR)
  endif()
  get_target_property(name ${target} OUTPUT_NAME)
  if(NOT name)
    set(name ${target})
  endif()
  set(image ${directory}/${name}.signed)
  add_custom_command(OUTPUT ${image}
    COMMAND ${STAMPEDE_OPENENCLAVE}/bin/oesign sign
            -e $<TARGET_FILE:${target}> -c ${given_SETTINGS} -k ${given_KEY} -o ${image}
    DEPENDS ${target} ${given_SETTINGS} ${given_KEY} VERBATIM)
  add_custom_target(${target}-signed ALL DEPENDS ${image})
endfunction()
