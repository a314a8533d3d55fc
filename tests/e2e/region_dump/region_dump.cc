// For LD_PRELOAD. Appends each region of registered memory, as it is given up, to a file that is
// named after the process, in the directory $REGION_DUMP.
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

extern "C" [[gnu::visibility("default")]] int ibv_dereg_mr(ibv_mr* mr) {
  if (const char* directory = std::getenv("REGION_DUMP")) {
    std::ofstream(std::string(directory) + "/" + std::to_string(getpid()), std::ios::app)
        .write(static_cast<const char*>(mr->addr), static_cast<std::streamsize>(mr->length));
  }
  return reinterpret_cast<int (*)(ibv_mr*)>(dlsym(RTLD_NEXT, "ibv_dereg_mr"))(mr);
}
