# bin/stampede-enclave: the trusted code, compiled again against the SDK's own libraries.

stampede_edl_stubs(stubs trusted)
get_property(trusted_sources GLOBAL PROPERTY STAMPEDE_TRUSTED_SOURCES)
add_executable(stampede-enclave byte_functions.cc entry.cc ${stubs} ${trusted_sources})
target_include_directories(stampede-enclave SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR} ${OE_ENCLAVE_INCLUDE_DIRS})
# The SDK's flags include speculative load hardening.
list(JOIN OE_ENCLAVE_CFLAGS_OTHER " " flags)
target_compile_options(stampede-enclave PRIVATE "SHELL:${flags}")
# That hardening costs most at calls, so as many as possible are inlined.
target_compile_options(stampede-enclave PRIVATE -O3)
# Its OpenSSL 1.1.1 has assembly for AES-GCM, which its OpenSSL 3 and mbedTLS lack.
pkg_get_variable(openssl oeenclave-clang++ openssllibs)
target_link_libraries(stampede-enclave PRIVATE ${OE_ENCLAVE_LDFLAGS} ${openssl})

# They must not be compiled into calls to themselves, and the SDK calls them before a thread has a
# stack canary.
set_source_files_properties(byte_functions.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-builtin;-fno-stack-protector")
foreach(function bcmp memcmp memcpy memmove memset)
  target_link_options(stampede-enclave PRIVATE -Wl,--wrap=${function})
endforeach()

# A key that is good for nothing but this build tree. Owners sign again with their own.
set(key ${CMAKE_CURRENT_BINARY_DIR}/throwaway-signer.pem)
add_custom_command(OUTPUT ${key} COMMAND openssl genrsa -3 -out ${key} 3072)

set(settings ${CMAKE_CURRENT_SOURCE_DIR}/enclave.conf)
set(image ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stampede-enclave.signed)
add_custom_command(OUTPUT ${image}
  COMMAND ${OESIGN} sign -e $<TARGET_FILE:stampede-enclave> -c ${settings} -k ${key} -o ${image}
  DEPENDS stampede-enclave ${settings} ${key})
add_custom_target(stampede-enclave-signed ALL DEPENDS ${image})
