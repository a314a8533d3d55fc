add_library(stampede_simulated_tee STATIC simulated/simulated_tee.cc)
target_link_libraries(stampede_simulated_tee PUBLIC OpenSSL::Crypto)

include(openenclave/FindSdk.cmake)
if(STAMPEDE_HAVE_OPENENCLAVE)
  add_subdirectory(openenclave)
endif()
