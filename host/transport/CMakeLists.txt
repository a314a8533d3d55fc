add_library(stampede_transport STATIC
  control_socket.cc poller.cc stream_socket.cc
  udp_address.cc udp_receiver.cc udp_sender.cc udp_socket.cc udp_transport.cc)

# UDP or RDMA, by any_transport.h.
add_library(stampede_any_transport STATIC
  rdma/datagrams.cc rdma/device.cc rdma/queue_pair.cc rdma/rdma_transport.cc rdma/replica_link.cc
  rdma/ring_connection.cc)
target_link_libraries(stampede_any_transport PUBLIC stampede_transport ibverbs Threads::Threads)
