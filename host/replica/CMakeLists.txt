find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS SSL)

add_library(stampede_host_text STATIC text.cc)
target_link_libraries(stampede_host_text PUBLIC OpenSSL::Crypto)

# Loads an enclave and talks to it.
add_library(stampede_enclave_host STATIC enclave_link.cc mapped_memory.cc simulated_enclave.cc)
target_link_libraries(stampede_enclave_host PUBLIC stampede_boundary stampede_simulated_tee)

# The whole process. An application links it to the file that defines application().
add_library(stampede-replica-main OBJECT
  attestation.cc chronicle.cc control_link.cc disk_export.cc host_credential.cc main.cc options.cc
  replica_process.cc status_json.cc tls_stream.cc)
target_link_libraries(stampede-replica-main PUBLIC stampede_enclave_host PRIVATE
  stampede_host_text stampede_disk stampede_any_transport stampede_log
  nlohmann_json::nlohmann_json OpenSSL::SSL)

add_executable(stampede-replica)
target_link_libraries(stampede-replica PRIVATE stampede-replica-main)

if(NOT STAMPEDE_HAVE_OPENENCLAVE)
  target_sources(stampede_enclave_host PRIVATE no_open_enclave.cc)
  return()
endif()

stampede_edl_stubs(stubs untrusted)
target_sources(stampede_enclave_host PRIVATE open_enclave.cc ${stubs})
target_include_directories(stampede_enclave_host SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR} ${OE_HOST_INCLUDE_DIRS})
target_link_libraries(stampede_enclave_host PRIVATE ${OE_HOST_LDFLAGS})

add_executable(stampede-verify-sgx verify_sgx.cc)
target_include_directories(stampede-verify-sgx SYSTEM PRIVATE ${OE_VERIFIER_INCLUDE_DIRS})
target_link_libraries(stampede-verify-sgx PRIVATE stampede_host_text ${OE_VERIFIER_LDFLAGS})
