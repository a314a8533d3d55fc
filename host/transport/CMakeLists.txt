add_library(stampede_transport STATIC
  poller.cc udp_address.cc udp_receiver.cc udp_sender.cc udp_transport.cc)
