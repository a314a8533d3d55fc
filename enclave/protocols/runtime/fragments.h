// Cuts a message that no packet holds into fragments, and puts those together again.
#pragma once

#include <list>

#include "enclave/crypto/sha256.h"
#include "enclave/protocols/protocol.h"
#include "enclave/wire/runtime_messages.h"

namespace stampede {

class Fragments {
 public:
  // `random` keeps its ids apart even from those of an incarnation with the same number.
  Fragments(size_t packet_bytes, Incarnation incarnation, uint64_t random)
      : room_(packet_bytes - kHeaderBytes), incarnation_(incarnation), sendings_(random >> 16) {}

  bool fits(ByteView message) const { return message.size() <= room_; }

  // Calls send(ByteView) with each fragment, as a message.
  template <class Send>
  void cut(ByteView message, Send send) {
    STAMPEDE_CHECK(message.size() <= kMaxMessageBytes);
    Fragment fragment{{}, static_cast<uint32_t>(message.size())};
    const size_t total = count_for(message.size());
    ++sendings_;
    if (total > kFewFragments) {
      std::copy_n(sha256({}, message).begin(), fragment.id.size(), fragment.id.begin());
    } else {
      store_be(fragment.id.data(), raw(incarnation_));
      store_be(fragment.id.data() + sizeof incarnation_, sendings_);
    }
    // A queue that overflows drops the end of a burst, so each sending starts elsewhere.
    const size_t first = total > kBurst ? kBurst * sendings_ : 0;
    for (size_t i = first; i < first + total; ++i) {
      fragment.index = static_cast<uint32_t>(i % total);
      fragment.bytes = message.sub(fragment.index * size(), size());
      scratch_.clear();
      Writer{scratch_}(Fragment::kType, fragment);
      send(ByteView(scratch_));
    }
  }

  // The whole message, if this was all that it lacked.
  std::optional<Bytes> add(MemberIndex from, const Fragment& fragment) {
    const size_t total = fragment.total_bytes;
    const size_t offset = fragment.index * size();
    if (total > kMaxMessageBytes || offset >= total ||
        fragment.bytes.size() != std::min(size(), total - offset)) {
      return std::nullopt;
    }
    std::list<Partial>& partials = partials_[from];
    Partial& partial = bring_to_front(partials, fragment);
    if (partial.have[fragment.index]) return std::nullopt;
    partial.have[fragment.index] = true;
    std::copy(fragment.bytes.begin(), fragment.bytes.end(), &partial.bytes[offset]);
    if (--partial.missing > 0) return std::nullopt;
    Bytes whole = std::move(partial.bytes);
    partials.pop_front();
    return whole;
  }

 private:
  static constexpr size_t kOverhead = 27;
  // So few soon arrive together, which spares their digest.
  static constexpr size_t kFewFragments = 4;
  static constexpr size_t kBurst = 61;
  static constexpr size_t kMaxPartials = 32;  // From each replica, and together two of the largest.

  struct Partial {
    decltype(Fragment::id) id;
    Bytes bytes;
    std::vector<bool> have;
    size_t missing;
  };

  size_t size() const { return room_ - kOverhead; }
  size_t count_for(size_t bytes) const { return (bytes + size() - 1) / size(); }

  Partial& bring_to_front(std::list<Partial>& partials, const Fragment& fragment) const {
    size_t bytes = fragment.total_bytes;
    for (auto partial = partials.begin(); partial != partials.end(); ++partial) {
      if (partial->id == fragment.id && partial->bytes.size() == fragment.total_bytes) {
        partials.splice(partials.begin(), partials, partial);
        return partials.front();
      }
      bytes += partial->bytes.size();
    }
    for (; partials.size() >= kMaxPartials || bytes > 2 * kMaxMessageBytes; partials.pop_back()) {
      bytes -= partials.back().bytes.size();
    }
    const size_t total = count_for(fragment.total_bytes);
    partials.push_front(
        {fragment.id, Bytes(fragment.total_bytes), std::vector<bool>(total), total});
    return partials.front();
  }

  const size_t room_;
  const Incarnation incarnation_;
  uint64_t sendings_;
  Bytes scratch_;
  std::array<std::list<Partial>, kMaxPlaces> partials_;  // The most recently heard of comes first.
};

}  // namespace stampede
