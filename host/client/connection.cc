#include "host/client/connection.h"

#include <algorithm>

namespace stampede {
namespace {

constexpr Micros kSaveIntervalUs = 1'000'000;

std::optional<SeenFile> open_seen_file(const std::string& path) {
  if (path.empty()) return std::nullopt;
  return SeenFile(path);
}

std::unique_ptr<Transport> open_transport(const ClientOptions& options) {
  TransportOptions network = options.network;
  network.packet_bytes = options.core.packet_bytes;
  return make_transport(network);
}

}  // namespace

Connection::Connection(const ClientOptions& options, CompletionSink& sink)
    : seen_file_(open_seen_file(options.seen_path)),
      transport_(open_transport(options)),
      core_(new_session(options), *transport_, sink) {
  poller_.watch(transport_->fd(), kPacket);
}

Connection::~Connection() {
  if (!forked()) save_seen();
}

ClientConfig Connection::new_session(const ClientOptions& options) const {
  ClientConfig config = options.core;
  or_throw(getentropy(config.session.data(), config.session.size()), "cannot draw a session id");
  config.replicas.clear();
  for (const auto& replica : options.network.replicas) config.replicas.push_back(replica.first);
  config.reply_address = transport_->address();
  if (seen_file_) config.seen = std::max(config.seen, seen_file_->read());
  return config;
}

Micros Connection::send() {
  if (forked()) throw std::logic_error("a connection cannot be used after fork()");
  now_ = monotonic_us();
  Micros deadline = core_.step(now_);
  transport_->flush();
  if (now_ >= next_save_) save_seen();
  if (next_save_ > now_) deadline = std::min(deadline, next_save_);
  return transport_->may_sleep() ? deadline : now_;
}

bool Connection::wait(Micros deadline) { return (poller_.wait(now_, deadline) & kWatched) != 0; }

void Connection::receive() {
  if (forked()) return;  // The socket is the parent's too.
  now_ = monotonic_us();
  for (const ReceivedPacket& packet : transport_->receive()) {
    core_.receive(packet.view(), now_);
    now_ = monotonic_us();
  }
}

void Connection::save_seen() noexcept {
  const WriteMark seen = core_.status().seen;
  if (!seen_file_ || seen.slot <= saved_slot_) return;
  next_save_ = now_ + kSaveIntervalUs;
  try {
    seen_file_->raise(seen);
    saved_slot_ = seen.slot;
  } catch (const std::runtime_error&) {
    // A full disk here must not fail operations that have committed. The next save tries again.
  }
}

}  // namespace stampede
