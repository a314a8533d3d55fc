// One large operation on its way: its pieces are requests of their own, and once all of them are
// committed, one more request runs it.
#pragma once

#include "host/client/core/open_requests.h"

namespace stampede {

class Upload {
 public:
  Upload(BatchPtr batch, RequestNumber first, size_t piece_bytes)
      : batch_(std::move(batch)),
        first_(first),
        piece_bytes_(piece_bytes),
        pieces_(static_cast<uint32_t>((batch_->body.size() + piece_bytes - 1) / piece_bytes)) {}

  // It takes all the numbers from first() to last().
  RequestNumber first() const { return first_; }
  RequestNumber last() const { return RequestNumber{raw(first_) + pieces_}; }

  size_t bytes() const { return batch_->body.size(); }
  Micros deadline() const { return batch_->deadline; }
  const std::optional<Slot>& time() const { return batch_->time; }
  bool may_have_run() const { return sent_ > pieces_; }
  BatchPtr take_batch() { return std::move(batch_); }

  void piece_committed() { ++committed_; }

  bool has_next() const { return sent_ < pieces_ || (sent_ == pieces_ && committed_ == pieces_); }
  std::pair<RequestNumber, OpenRequest> next() {
    OpenRequest request{ClientMessage::kUploadPiece, batch_->deadline};
    if (sent_ < pieces_) {
      request.body = ByteView(batch_->body).sub(sent_ * piece_bytes_, piece_bytes_).copy();
    } else {
      request.type = ClientMessage::kUploadRun;
      request.body = encode(UploadRun{first_, pieces_});
    }
    return {RequestNumber{raw(first_) + sent_++}, std::move(request)};
  }

 private:
  BatchPtr batch_;
  RequestNumber first_;
  size_t piece_bytes_;
  uint32_t pieces_;
  uint32_t sent_ = 0;
  uint32_t committed_ = 0;
};

// Those under way, by rising number. A pointer is good until one begins or ends.
class Uploads {
 public:
  // Their pieces count against the table of answered requests, which all clients share. So only a
  // cluster that is not busy with others gets enough of them to fill the window.
  bool have_room_for(size_t bytes, bool quick) const {
    return open_.empty() || bytes_ + bytes <= (quick ? kBytesWhileQuick : kBytesAtOnce);
  }

  Upload& begin(BatchPtr batch, RequestNumber first, size_t piece_bytes) {
    bytes_ += batch->body.size();
    return open_.emplace_back(std::move(batch), first, piece_bytes);
  }
  BatchPtr end(Upload& upload) {
    bytes_ -= upload.bytes();
    BatchPtr batch = upload.take_batch();
    open_.erase(open_.begin() + (&upload - open_.data()));
    return batch;
  }

  const Upload* oldest() const { return open_.empty() ? nullptr : &open_.front(); }
  // The oldest that passes the test, or null.
  template <class Test>
  Upload* find(const Test& test) {
    const auto found = std::find_if(open_.begin(), open_.end(), test);
    return found == open_.end() ? nullptr : &*found;
  }
  Upload* with_next() {
    return find([](const Upload& upload) { return upload.has_next(); });
  }
  Upload* with_request(RequestNumber number) {
    return find([&](const Upload& it) { return it.first() <= number && number <= it.last(); });
  }

 private:
  static constexpr size_t kBytesAtOnce = 256 << 10;
  static constexpr size_t kBytesWhileQuick = 1 << 20;

  std::vector<Upload> open_;
  size_t bytes_ = 0;
};

}  // namespace stampede
