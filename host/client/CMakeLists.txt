add_subdirectory(core)

find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

add_library(stampede_client STATIC
  client.cc connection.cc keep_alive.cc kv_client.cc kv_reply.cc mailbox.cc options.cc
  seen_file.cc watch/event_page.cc watch/watch_index.cc watch/watches.cc)
target_link_libraries(stampede_client
  PUBLIC stampede_client_core stampede_any_transport Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)

add_library(stampede_workload STATIC cli/workload.cc)

add_executable(stampede-client
  cli/bench.cc cli/bench_report.cc cli/cpu_clocks.cc cli/govern.cc cli/history.cc cli/main.cc)
target_link_libraries(stampede-client
  PRIVATE stampede_client stampede_workload CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(stampede-client-example example.cc)
target_link_libraries(stampede-client-example PRIVATE stampede_client)

add_subdirectory(python)
