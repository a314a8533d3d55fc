# The simulated disk stands alone, for the sealed log's own tests.
file(GLOB disk_sources CONFIGURE_DEPENDS disk*.cc)
add_library(stampede_sim_disk STATIC ${disk_sources})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(main|disk[^/]*)\\.cc$")
add_library(stampede_sim STATIC ${sources})
target_link_libraries(stampede_sim PUBLIC
  stampede_sim_disk stampede_replica stampede_store stampede_client_core)

add_library(stampede-sim-main OBJECT main.cc)
target_link_libraries(stampede-sim-main PUBLIC stampede_sim)

add_executable(stampede-sim)
target_link_libraries(stampede-sim PRIVATE stampede-sim-main)
