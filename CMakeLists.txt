cmake_minimum_required(VERSION 3.25)
project(stampede VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

foreach(part enclave xdp host topologies sim bench tests)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

include(cmake/Units.cmake)
