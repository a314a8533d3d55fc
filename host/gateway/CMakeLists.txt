find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_library(NGHTTP2 nghttp2 REQUIRED)

add_library(stampede_grpc STATIC grpc/call.cc grpc/connection.cc)
target_link_libraries(stampede_grpc PUBLIC ${NGHTTP2})

add_library(stampede_etcd_messages STATIC etcd/kv_messages.cc)
target_link_libraries(stampede_etcd_messages PRIVATE stampede_store)

add_executable(stampede-gateway
  etcd/backend.cc etcd/kv_service.cc etcd/lease_service.cc etcd/maintenance_service.cc
  etcd/watch_service.cc gateway.cc grpc/channel.cc grpc/server.cc grpc/socket.cc import.cc main.cc
  monitor.cc)
target_link_libraries(stampede-gateway
  PRIVATE stampede_client stampede_etcd_messages stampede_grpc stampede_log OpenSSL::SSL)
