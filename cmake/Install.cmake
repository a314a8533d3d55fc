# What gets installed, as three components:
#   programs     every stampede-* program and the signed enclave, in bin/, and share/stampede/
#   python       the Python client's extension, which a wheel holds beside the programs, and
#                `stampede`, which it holds among its scripts
#   development  each library stampede_X as stampede::X, the headers and the CMake package
# The targets `programs` and `development` build what they need.

include(CMakePackageConfigHelpers)

set(data share/stampede)
set(package lib/cmake/stampede)

stampede_targets(programs ${PROJECT_SOURCE_DIR} EXECUTABLE)
list(FILTER programs INCLUDE REGEX "^stampede-")
list(FILTER programs EXCLUDE REGEX "-(example|echo|enclave|sim)$")
install(TARGETS ${programs} DESTINATION bin COMPONENT programs)
install(DIRECTORY p4 systemd DESTINATION ${data} COMPONENT programs)
if(TARGET stampede-enclave-signed)
  list(APPEND programs stampede-enclave-signed)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stampede-enclave.signed
    DESTINATION bin COMPONENT programs)
endif()
if(TARGET stampede_native)
  list(APPEND programs stampede_native)
  install(TARGETS stampede_native DESTINATION bin COMPONENT python EXCLUDE_FROM_ALL)
elseif(SKBUILD)
  message(FATAL_ERROR "The Python client needs the packages python3-dev and pybind11-dev")
endif()
if(SKBUILD)
  install(TARGETS stampede DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
add_custom_target(programs)
add_dependencies(programs stampede ${programs})

stampede_targets(libraries ${PROJECT_SOURCE_DIR} STATIC_LIBRARY INTERFACE_LIBRARY OBJECT_LIBRARY)
list(FILTER libraries INCLUDE REGEX "^stampede[_-]")
foreach(library ${libraries})
  string(REGEX REPLACE "^stampede[_-]" "" name ${library})
  string(REPLACE - _ name ${name})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  set_property(TARGET ${library} APPEND PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
endforeach()
install(TARGETS ${libraries} EXPORT stampede
  ARCHIVE DESTINATION lib COMPONENT development
  OBJECTS DESTINATION lib/stampede COMPONENT development
  INCLUDES DESTINATION include/stampede)
install(TARGETS stampede-sim DESTINATION bin COMPONENT development)
install(DIRECTORY enclave host sim DESTINATION include/stampede COMPONENT development
  FILES_MATCHING PATTERN *.h)
install(EXPORT stampede NAMESPACE stampede:: FILE stampede-targets.cmake
  DESTINATION ${package} COMPONENT development)
configure_package_config_file(cmake/stampede-config.cmake.in stampede-config.cmake
  INSTALL_DESTINATION ${package})
write_basic_package_version_file(stampede-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/Application.cmake cmake/SignEnclave.cmake
  enclave/platform/openenclave/enclave.conf
  ${PROJECT_BINARY_DIR}/stampede-config.cmake
  ${PROJECT_BINARY_DIR}/stampede-config-version.cmake DESTINATION ${package} COMPONENT development)
add_custom_target(development)
add_dependencies(development ${libraries} stampede-sim)
