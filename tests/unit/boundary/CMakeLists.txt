stampede_unit_test(boundary
  stampede_enclave_host stampede_host_text stampede_client_core Threads::Threads)
target_compile_definitions(test-boundary PRIVATE
  PROVISION_VECTORS="${PROJECT_SOURCE_DIR}/tests/vectors/provision.txt")
if(STAMPEDE_HAVE_OPENENCLAVE)
  add_dependencies(test-boundary stampede-enclave-signed)
  target_compile_definitions(test-boundary PRIVATE
    ENCLAVE_IMAGE="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stampede-enclave.signed")
endif()
