# The trusted code, compiled again against the SDK's own libraries. An application links it to the
# file that defines application().

stampede_edl_stubs(stubs trusted)
get_property(trusted_sources GLOBAL PROPERTY STAMPEDE_TRUSTED_SOURCES)
add_library(stampede-enclave-main OBJECT byte_functions.cc entry.cc ${stubs} ${trusted_sources})
target_include_directories(stampede-enclave-main SYSTEM
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR} PUBLIC ${OE_ENCLAVE_INCLUDE_DIRS})
# The SDK's flags include speculative load hardening.
list(JOIN OE_ENCLAVE_CFLAGS_OTHER " " flags)
target_compile_options(stampede-enclave-main PUBLIC "SHELL:${flags}")
# That hardening costs most at calls, so as many as possible are inlined.
target_compile_options(stampede-enclave-main PUBLIC -O3)
# Its OpenSSL 1.1.1 has assembly for AES-GCM, which its OpenSSL 3 and mbedTLS lack.
pkg_get_variable(openssl oeenclave-clang++ openssllibs)
target_link_libraries(stampede-enclave-main PUBLIC ${OE_ENCLAVE_LDFLAGS} ${openssl})

# They must not be compiled into calls to themselves, and the SDK calls them before a thread has a
# stack canary.
set_source_files_properties(byte_functions.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-builtin;-fno-stack-protector")
foreach(function bcmp memcmp memcpy memmove memset)
  target_link_options(stampede-enclave-main INTERFACE -Wl,--wrap=${function})
endforeach()

add_executable(stampede-enclave)
target_link_libraries(stampede-enclave PRIVATE stampede-enclave-main)
stampede_sign_enclave(stampede-enclave SETTINGS enclave.conf)
