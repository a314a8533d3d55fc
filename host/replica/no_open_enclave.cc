// Takes the place of open_enclave.cc where the SDK is not installed.
#include <stdexcept>

#include "host/replica/enclave.h"

namespace stampede {

std::unique_ptr<Enclave> load_open_enclave(const std::string& /*image*/, bool /*allow_simulation*/,
                                           HostMemory& /*memory*/) {
  throw std::runtime_error("this program was built without the Open Enclave SDK: see docs/sgx.md");
}

}  // namespace stampede
