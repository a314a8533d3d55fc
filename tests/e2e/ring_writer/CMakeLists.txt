add_executable(test-ring-writer main.cc)
target_link_libraries(test-ring-writer PRIVATE stampede_any_transport)
