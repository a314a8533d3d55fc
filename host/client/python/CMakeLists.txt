# The virtualenv is built on the system's Python, so the module must be too.
set(Python_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The Python to build the client for")
find_package(Python COMPONENTS Interpreter Development.Module QUIET)
find_package(pybind11 CONFIG QUIET)
if(NOT Python_FOUND OR NOT pybind11_FOUND)
  message(WARNING "The Python client is left out: it needs python3-dev and pybind11-dev")
  return()
endif()

Python_add_library(stampede_native MODULE WITH_SOABI native.cc operations.cc)
target_link_libraries(stampede_native PRIVATE stampede_client pybind11::headers)
target_link_options(stampede_native PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(stampede_native PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
