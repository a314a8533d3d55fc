// Which disk keys a replica's files are under. It is only a hint, for the control plane.
#pragma once

#include <fcntl.h>

#include <set>

#include "enclave/sealed_log/format.h"
#include "host/disk/directory.h"

namespace stampede {

// Throws std::runtime_error if a file cannot be read: without its key it would count as lost.
inline std::set<KeyGeneration> stored_key_generations(const std::string& data_directory) {
  std::set<KeyGeneration> generations;
  const Directory directory(data_directory);
  for (const auto& [id, size] : directory.list()) {
    const std::string name = file_name(id);
    const Descriptor file(openat(directory.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    Bytes start(sealed::kEnvelopeBytes);
    if (file.get() < 0 || pread(file.get(), start.data(), start.size(), 0) < 0) {
      throw std::runtime_error("cannot read " + data_directory + "/" + name + ": " +
                               std::generic_category().message(errno));
    }
    sealed::Envelope envelope;
    if (decode(start, envelope) && envelope.magic == sealed::kMagic) {
      generations.insert(envelope.generation);
    }
  }
  return generations;
}

}  // namespace stampede
