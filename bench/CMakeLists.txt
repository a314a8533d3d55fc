add_executable(stampede-echo EXCLUDE_FROM_ALL echo.cc)
target_link_libraries(stampede-echo PRIVATE stampede_transport)

# The target `no-crypto`: the same objects as the real replica and client, linked around
# no_crypto.cc, in no-crypto/bin. Their names keep them from being installed.
set(wrapped
  SEAL=_ZN8stampede4Aead4sealEmNS_8ByteViewES1_PhS2_
  OPEN=_ZN8stampede4Aead4openEmNS_8ByteViewES1_PKhPh
  SHA256=_ZN8stampede6sha256ENS_8ByteViewES0_)
add_library(no-crypto-calls OBJECT EXCLUDE_FROM_ALL no_crypto.cc)
foreach(each ${wrapped})
  string(REGEX MATCH "(.*)=(.*)" _ ${each})
  target_compile_definitions(no-crypto-calls PRIVATE STAMPEDE_${CMAKE_MATCH_1}="${CMAKE_MATCH_2}")
  target_link_options(no-crypto-calls INTERFACE -Wl,--wrap=${CMAKE_MATCH_2})
endforeach()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_custom_target(no-crypto)
add_executable(no-crypto-replica EXCLUDE_FROM_ALL)
add_executable(no-crypto-client EXCLUDE_FROM_ALL $<TARGET_OBJECTS:stampede-client>)
foreach(program replica client)
  get_target_property(libraries stampede-${program} LINK_LIBRARIES)
  target_link_libraries(no-crypto-${program} PRIVATE no-crypto-calls ${libraries})
  set_target_properties(no-crypto-${program} PROPERTIES
    OUTPUT_NAME stampede-${program} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/no-crypto/bin)
  add_dependencies(no-crypto no-crypto-${program})
endforeach()
