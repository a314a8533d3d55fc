// Cuts the payloads of consecutive frames back into records.
#pragma once

#include "enclave/sealed_log/format.h"

namespace stampede::sealed {

class RecordSplitter {
 public:
  // Calls `take` with each record that ends in `payload`. False as soon as `take` is, or if the
  // payload is not what a FrameWriter makes.
  template <class Take>
  bool split(const FramePayload& payload, const Take& take) {
    for (ByteView rest = payload.bytes; !rest.empty();) {
      const size_t size = known_size(partial_.empty() ? rest : ByteView(partial_));
      if (size > kRecordPrefixBytes + kMaxRecordBytes) return false;
      if (partial_.empty() && size <= rest.size()) {
        if (!take(rest.sub(kRecordPrefixBytes, size - kRecordPrefixBytes))) return false;
        rest = rest.sub(size);
        continue;
      }
      const ByteView piece = rest.sub(0, size - partial_.size());
      append(partial_, piece);
      rest = rest.sub(piece.size());
      if (partial_.size() == known_size(partial_)) {
        if (!take(ByteView(partial_).sub(kRecordPrefixBytes))) return false;
        partial_.clear();
      }
    }
    return !payload.whole || partial_.empty();
  }

 private:
  // Of the record that `start` begins, prefix included; or of the prefix, if that is cut short.
  static size_t known_size(ByteView start) {
    if (start.size() < kRecordPrefixBytes) return kRecordPrefixBytes;
    return kRecordPrefixBytes + load_be<uint32_t>(start.data());
  }

  Bytes partial_;
};

}  // namespace stampede::sealed
