# All that runs outside an enclave.
foreach(part log transport disk replica client command gateway backup)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
