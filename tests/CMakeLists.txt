find_package(GTest REQUIRED)

add_custom_target(unit-tests)

# Builds every source file of the calling directory into bin/test-<name>, and gives it to CTest.
function(stampede_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(test-${name} ${sources})
  target_link_libraries(test-${name} PRIVATE GTest::gtest_main ${ARGN})
  target_compile_options(test-${name} PRIVATE -O0
    $<$<BOOL:${STAMPEDE_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
  add_dependencies(unit-tests test-${name})
  add_test(NAME ${name} COMMAND test-${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS unit/*/CMakeLists.txt e2e/*/CMakeLists.txt fuzz/CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(directory ${suite} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
