find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

add_executable(stampede client_site.cc key_arguments.cc key_commands.cc main.cc)
target_link_libraries(stampede PRIVATE stampede_client CLI11::CLI11 nlohmann_json::nlohmann_json)
