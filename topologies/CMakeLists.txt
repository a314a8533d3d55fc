add_executable(stampede-wire wire.cc)
target_link_libraries(stampede-wire PRIVATE stampede_transport)
