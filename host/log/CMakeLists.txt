find_package(nlohmann_json REQUIRED)

add_library(stampede_log STATIC log.cc)
target_link_libraries(stampede_log PRIVATE nlohmann_json::nlohmann_json)
