cmake_minimum_required(VERSION 3.25)

# The compiler that the code is tested with, unless another was chosen. Under pip, CC and CXX name
# whichever one built Python.
if(SKBUILD OR NOT (DEFINED ENV{CC} OR DEFINED ENV{CXX}))
  find_program(CMAKE_C_COMPILER NAMES clang-19 clang cc)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ c++)
endif()
project(stampede VERSION 0.1.0 LANGUAGES C CXX)

option(STAMPEDE_TESTS "Build the tests and benchmarks too" ON)

include(cmake/Requirements.cmake)
include(cmake/Settings.cmake)
include(cmake/SignEnclave.cmake)
include(cmake/Targets.cmake)

foreach(part enclave xdp host topologies sim)
  add_subdirectory(${part})
endforeach()
foreach(part bench tests)
  if(STAMPEDE_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

include(cmake/Units.cmake)
include(cmake/Install.cmake)
