#include "host/replica/text.h"

#include <fcntl.h>

#include "host/transport/descriptor.h"

namespace stampede {

std::string read_file(const std::string& path, size_t max_bytes) {
  const std::string what = "cannot read " + path;
  const Descriptor file(or_throw(open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
  std::string text;
  std::array<char, 64 << 10> block;
  while (const size_t size = or_throw(read(file.get(), block.data(), block.size()), what)) {
    text.append(block.data(), size);
    if (text.size() > max_bytes) {
      throw std::runtime_error(path + " is larger than " + std::to_string(max_bytes) + " bytes");
    }
  }
  return text;
}

std::array<uint8_t, 32> key_from_hex(const std::string& hex) {
  std::array<uint8_t, 32> key;
  if (hex.size() != 2 * key.size()) throw std::invalid_argument("expected 64 hexadecimal digits");
  std::memcpy(key.data(), from_hex(hex).data(), key.size());
  return key;
}

}  // namespace stampede
