// The "rdma" object of a replica's or a client's configuration.
#pragma once

#include <stdexcept>

#include "host/transport/rdma/rdma_transport.h"

namespace stampede {

// `Json` is nlohmann::json. Throws std::invalid_argument.
template <class Json>
RdmaOptions parse_rdma_options(const Json& object) {
  if (!object.is_object()) throw std::invalid_argument("rdma must be an object, such as {}");
  RdmaOptions options;
  for (const auto& item : object.items()) {
    const std::string& name = item.key();
    const auto number = [&](uint32_t most) -> uint32_t {
      if (item.value().is_number_unsigned() && item.value() <= most) return item.value();
      throw std::invalid_argument(name + " must be a whole number up to " + std::to_string(most));
    };
    if (name == "device") {
      if (!item.value().is_string()) throw std::invalid_argument("device must be a string");
      options.device = item.value();
    } else if (name == "port") {
      options.port = number(UINT8_MAX);
    } else if (name == "gid_index") {
      options.gid_index = number(UINT8_MAX);
    } else if (name == "mtu") {
      options.mtu = number(4096);
    } else if (name == "poll_us") {
      options.poll_us = number(1'000'000);
    } else {
      throw std::invalid_argument("rdma has no setting " + name);
    }
  }
  return options;
}

}  // namespace stampede
