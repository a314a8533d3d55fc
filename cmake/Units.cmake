# Compiles each target's C++ files as one unit, units/<target>.cc. Headers are then parsed and
# instantiated once a target, and small calls between its files are inlined. A file with flags of
# its own, or with SKIP_UNITY_BUILD_INCLUSION, stays apart.
#
# CMake's UNITY_BUILD writes absolute paths into its units, which keeps ccache from sharing them
# between checkouts.

function(stampede_stays_apart result target path)
  set(${result} OFF PARENT_SCOPE)
  foreach(property SKIP_UNITY_BUILD_INCLUSION COMPILE_OPTIONS COMPILE_DEFINITIONS GENERATED)
    get_source_file_property(value ${path} TARGET_DIRECTORY ${target} ${property})
    if(value)
      set(${result} ON PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(stampede_compile_as_unit target)
  get_target_property(sources ${target} SOURCES)
  if(NOT sources)
    return()
  endif()
  get_target_property(directory ${target} SOURCE_DIR)
  set(others)
  set(includes)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE OUTPUT_VARIABLE path)
    stampede_stays_apart(apart ${target} ${path})
    if(apart OR NOT source MATCHES "\\.cc$")
      list(APPEND others ${source})
    else()
      cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      list(APPEND includes "#include \"${path}\"")
    endif()
  endforeach()
  list(LENGTH includes count)
  if(count GREATER 1)
    list(JOIN includes "\n" text)
    set(unit ${PROJECT_BINARY_DIR}/units/${target}.cc)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${text}\n" @ONLY)
    set_property(TARGET ${target} PROPERTY SOURCES ${unit} ${others})
  endif()
endfunction()

stampede_targets(targets ${PROJECT_SOURCE_DIR} EXECUTABLE STATIC_LIBRARY MODULE_LIBRARY
  OBJECT_LIBRARY)
foreach(target ${targets})
  stampede_compile_as_unit(${target})
endforeach()
