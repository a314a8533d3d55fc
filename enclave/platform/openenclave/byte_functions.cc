// The linker's --wrap sends every call in the image here.
#include "enclave/platform/openenclave/byte_functions.h"

using namespace stampede::byte_functions;

extern "C" {

void* __wrap_memmove(void* to, const void* from, size_t size) {
  move(static_cast<uint8_t*>(to), static_cast<const uint8_t*>(from), size);
  return to;
}
void* __wrap_memcpy(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));

void* __wrap_memset(void* to, int byte, size_t size) {
  fill(static_cast<uint8_t*>(to), static_cast<uint8_t>(byte), size);
  return to;
}

int __wrap_memcmp(const void* left, const void* right, size_t size) {
  return compare(static_cast<const uint8_t*>(left), static_cast<const uint8_t*>(right), size);
}
int __wrap_bcmp(const void*, const void*, size_t) __attribute__((alias("__wrap_memcmp")));
}
