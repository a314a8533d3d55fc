stampede_unit_test(client stampede_client stampede_workload)
target_compile_definitions(test-client PRIVATE
  KEY_VECTORS="${PROJECT_SOURCE_DIR}/bench/etcd_driver/testdata/keys.txt")

# It needs a cluster, so tests/e2e/test_client_library.py runs it.
add_executable(test-client-live live/library_test.cc live/watches_test.cc)
target_link_libraries(test-client-live PRIVATE GTest::gtest_main stampede_client)
target_compile_options(test-client-live PRIVATE -O0)
