# The trusted code, as one library for each directory.

# Every source file in the named directories, which must not reach the operating system.
function(stampede_trusted_library name)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(sources)
    add_library(${name} STATIC ${sources})
    set_property(GLOBAL APPEND PROPERTY STAMPEDE_TRUSTED_SOURCES ${sources})
  else()
    add_library(${name} INTERFACE)
  endif()
endfunction()

stampede_trusted_library(stampede_crypto crypto)
target_link_libraries(stampede_crypto PUBLIC OpenSSL::Crypto)
# As in sha256.cc, which is not the first of its unit to include OpenSSL.
target_compile_definitions(stampede_crypto PRIVATE OPENSSL_SUPPRESS_DEPRECATED=)

foreach(part shield store sealed_log)
  stampede_trusted_library(stampede_${part} ${part})
  target_link_libraries(stampede_${part} INTERFACE stampede_crypto)
endforeach()

stampede_trusted_library(stampede_replica . protocols protocols/common protocols/ordered)
# Every protocol but the ordered one, and the runtime that they are written on.
stampede_trusted_library(stampede_protocols
  protocols/runtime protocols/raft protocols/chain protocols/abd protocols/allconcur)
target_link_libraries(stampede_replica INTERFACE
  stampede_protocols stampede_shield stampede_sealed_log stampede_store)
target_link_libraries(stampede_protocols INTERFACE stampede_replica)

foreach(part boundary platform)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
