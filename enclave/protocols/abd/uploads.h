// The pieces of large operations, in this coordinator's memory alone. A client whose pieces are
// gone sends them again.
#pragma once

#include <map>

#include "enclave/wire/client_messages.h"
#include "enclave/wire/limits.h"

namespace stampede::abd {

class Uploads {
 public:
  // False if its caller has too much here already.
  bool keep(const Record& piece, Micros now) {
    const ByteView body = piece.request.body.bytes;
    while (bytes_ > kMaxBytes || uploads_.size() > kMaxCallers) forget(victim());
    Upload& upload = uploads_[piece.caller];
    upload.used_at = now;
    drop(upload, {}, piece.request.floor);
    if (upload.pieces.count(piece.request.number) != 0) return true;
    if (upload.bytes + cost(body) > kMaxCallerBytes) return false;
    upload.pieces.emplace(piece.request.number, body.copy());
    upload.bytes += cost(body);
    bytes_ += cost(body);
    return true;
  }

  // Joins and drops the pieces. Nothing if one is missing, or they make too large an operation.
  std::optional<Bytes> take(const Record& request) {
    const auto found = uploads_.find(request.caller);
    UploadRun run;
    if (found == uploads_.end() || !decode(request.request.body.bytes, run)) return std::nullopt;
    Upload& upload = found->second;
    std::optional<Bytes> operation = Bytes();
    for (uint32_t i = 0; i < run.pieces && operation; ++i) {
      const auto piece = upload.pieces.find(RequestNumber{raw(run.first) + i});
      if (piece == upload.pieces.end() || operation->size() > kMaxOperationBytes) {
        operation.reset();
      } else {
        append(*operation, piece->second);
      }
    }
    drop(upload, run.first, RequestNumber{raw(run.first) + run.pieces});
    if (upload.pieces.empty()) forget(found);
    return operation;
  }

  void forget_unused_since(Micros time) {
    for (auto upload = uploads_.begin(); upload != uploads_.end();) {
      upload = upload->second.used_at < time ? forget(upload) : std::next(upload);
    }
  }

 private:
  static constexpr size_t kMaxCallerBytes = 2 * kMaxOpenUploadBytes;  // With their bookkeeping.
  static constexpr size_t kMaxCallers = 1024;                         // victim() looks at each.
  static constexpr size_t kMaxBytes = 2 * kMaxCallerBytes;

  struct Upload {
    std::map<RequestNumber, Bytes> pieces;
    size_t bytes = 0;
    Micros used_at = 0;
  };
  using Map = std::map<Caller, Upload>;

  static size_t cost(ByteView piece) { return 256 + piece.size(); }

  void drop(Upload& upload, RequestNumber from, RequestNumber to) {
    for (auto piece = upload.pieces.lower_bound(from);
         piece != upload.pieces.end() && piece->first < to; piece = upload.pieces.erase(piece)) {
      upload.bytes -= cost(piece->second);
      bytes_ -= cost(piece->second);
    }
  }

  Map::iterator forget(Map::iterator upload) {
    bytes_ -= upload->second.bytes;
    return uploads_.erase(upload);
  }

  // The client that holds the most loses its least recent process, so that it cannot push out
  // another's.
  Map::iterator victim() {
    std::map<ClientId, std::pair<size_t, Map::iterator>> shares;
    for (auto upload = uploads_.begin(); upload != uploads_.end(); ++upload) {
      auto& [bytes, oldest] = shares.try_emplace(upload->first.client, 0, upload).first->second;
      bytes += upload->second.bytes + kMaxBytes / kMaxCallers;  // A place is scarce too.
      if (upload->second.used_at < oldest->second.used_at) oldest = upload;
    }
    const auto smaller = [](const auto& a, const auto& b) {
      return a.second.first < b.second.first;
    };
    return std::max_element(shares.begin(), shares.end(), smaller)->second.second;
  }

  Map uploads_;
  size_t bytes_ = 0;
};

}  // namespace stampede::abd
