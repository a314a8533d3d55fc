# Every source file here is one libFuzzer target, bin/fuzz-<name>. `run` runs them all.
if(NOT STAMPEDE_FUZZ)
  return()
endif()

stampede_targets(all_libraries ${PROJECT_SOURCE_DIR} STATIC_LIBRARY)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  # A line "// Links: a b" names a target's libraries, and spares it from building all the others.
  file(STRINGS ${source} libraries REGEX "^// Links: " LIMIT_COUNT 1)
  if(libraries)
    string(REPLACE "// Links: " "" libraries "${libraries}")
    separate_arguments(libraries)
  else()
    set(libraries ${all_libraries})
  endif()
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE ${libraries})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
