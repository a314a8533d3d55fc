#include "enclave/sealed_log/catalog.h"

namespace stampede::sealed {

bool CatalogScan::step() {
  if (!listed_) {
    if (!call_.run(DiskOp::kList)) return false;
    const Bytes listing = call_.finish();
    Reader reader(listing);
    FileId id{};
    for (uint64_t size = 0; reader(id, size);) unread_[id] = size;
    listed_ = true;
  }
  while (!unread_.empty()) {
    const auto [id, size] = *unread_.begin();
    // A killed process leaves writes in the cache. New segments will build on what is read now, so
    // it must not vanish in a later loss of power.
    if (!first_is_synced_) {
      if (!call_.run(DiskOp::kSync, id)) return false;
      call_.finish();
      first_is_synced_ = true;
    }
    if (!call_.read(id, 0, kMaxHeaderBytes)) return false;
    classify(id, size, call_.finish());
    unread_.erase(id);
    first_is_synced_ = false;
  }
  return true;
}

void CatalogScan::classify(FileId id, uint64_t size, Bytes start) {
  FileHeader header;
  const HeaderStatus status = open_header(keys_, std::move(start), header);
  if (status == HeaderStatus::kUnknownFormat) {
    catalog_.has_unknown_format = true;
  } else if (status == HeaderStatus::kValid && header.id == id && header.link().exists()) {
    catalog_.own[id] = {header, size};
  } else {
    catalog_.foreign.push_back(id);
  }
}

}  // namespace stampede::sealed
