// The first part of recovery: finds the files, makes them durable, and opens their headers.
#pragma once

#include <map>

#include "enclave/sealed_log/disk_port.h"
#include "enclave/sealed_log/format.h"

namespace stampede::sealed {

struct StoredFile {
  FileHeader header;
  uint64_t size = 0;  // As the host claims.
};

struct Catalog {
  std::map<FileId, StoredFile> own;
  std::vector<FileId> foreign;  // In rising order.
  bool has_unknown_format = false;
};

class CatalogScan {
 public:
  CatalogScan(DiskPort& port, const std::vector<DiskKey>& keys) : call_(port), keys_(keys) {}

  // True once the catalog is complete.
  bool step();
  const Catalog& catalog() const { return catalog_; }
  DiskError error() const { return call_.error(); }

 private:
  void classify(FileId id, uint64_t size, Bytes start);

  DiskCall call_;
  const std::vector<DiskKey>& keys_;
  bool listed_ = false;
  std::map<FileId, uint64_t> unread_;
  bool first_is_synced_ = false;
  Catalog catalog_;
};

}  // namespace stampede::sealed
