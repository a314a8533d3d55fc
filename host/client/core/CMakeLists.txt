file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(stampede_client_core STATIC ${sources})
target_link_libraries(stampede_client_core PUBLIC stampede_shield)
