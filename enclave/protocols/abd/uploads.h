// The pieces of large operations, in this coordinator's memory alone. A client whose pieces are
// gone sends them again.
#pragma once

#include <map>

#include "enclave/wire/client_messages.h"
#include "enclave/wire/limits.h"

namespace stampede::abd {

class Uploads {
 public:
  void keep(const Record& piece) {
    // The largest goes first, so one client cannot push out the smaller uploads of others.
    while (bytes_ > kMaxBytes) {
      const auto smaller = [](const auto& a, const auto& b) {
        return a.second.bytes < b.second.bytes;
      };
      const auto largest = std::max_element(uploads_.begin(), uploads_.end(), smaller);
      bytes_ -= largest->second.bytes;
      uploads_.erase(largest);
    }
    forget_done(piece);
    Upload& upload = uploads_[piece.caller];
    const ByteView body = piece.request.body.bytes;
    if (!upload.pieces.emplace(piece.request.number, body.copy()).second) return;
    upload.bytes += kPieceBytes + body.size();
    bytes_ += kPieceBytes + body.size();
  }

  // Nothing if a piece is missing.
  std::optional<Bytes> join(const Record& request) const {
    const auto upload = uploads_.find(request.caller);
    UploadRun run;
    if (upload == uploads_.end() || !decode(request.request.body.bytes, run)) return std::nullopt;
    Bytes operation;
    for (uint32_t i = 0; i < run.pieces; ++i) {
      const auto piece = upload->second.pieces.find(RequestNumber{raw(run.first) + i});
      if (piece == upload->second.pieces.end()) return std::nullopt;
      append(operation, piece->second);
    }
    return operation;
  }

  // Drops the pieces that the sender of `request` is done with.
  void forget_done(const Record& request) {
    const auto found = uploads_.find(request.caller);
    if (found == uploads_.end()) return;
    auto& [pieces, bytes] = found->second;
    for (; !pieces.empty() && pieces.begin()->first < request.request.floor;
         pieces.erase(pieces.begin())) {
      bytes -= kPieceBytes + pieces.begin()->second.size();
      bytes_ -= kPieceBytes + pieces.begin()->second.size();
    }
    if (pieces.empty()) uploads_.erase(found);
  }

 private:
  static constexpr size_t kMaxBytes = 4 * kMaxOpenUploadBytes;
  static constexpr size_t kPieceBytes = 256;  // Of bookkeeping.

  struct Upload {
    std::map<RequestNumber, Bytes> pieces;
    size_t bytes = 0;
  };

  std::map<Caller, Upload> uploads_;
  size_t bytes_ = 0;
};

}  // namespace stampede::abd
