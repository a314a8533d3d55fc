add_library(stampede_transport STATIC
  control_socket.cc poller.cc stream_socket.cc
  udp_address.cc udp_receiver.cc udp_sender.cc udp_transport.cc)
