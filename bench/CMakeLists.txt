add_executable(stampede-echo EXCLUDE_FROM_ALL echo.cc)
target_link_libraries(stampede-echo PRIVATE stampede_transport)
