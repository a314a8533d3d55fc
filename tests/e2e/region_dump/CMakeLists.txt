add_library(test-region-dump MODULE region_dump.cc)
set_target_properties(test-region-dump PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
