#include "host/client/core/client_core.h"

#include "host/client/core/upload.h"

namespace stampede {
namespace {

// A write names a recent commit, by which replicas tell it from the replay of one that they have
// forgotten. After this long without news, the client asks the leader for one first.
constexpr Micros kSeenFreshUs = 1'000'000;
constexpr Micros kFirstLocateUs = 5'000;
constexpr Micros kLastLocateUs = 200'000;
constexpr Micros kKnockAgainUs = 5'000;
// So that an idle client hears of new replicas before all that it knows have left.
constexpr Micros kKnockRefreshUs = 10'000'000;
// A listener asks again this soon after news, and this often without any, in case of a loss.
constexpr Micros kListenAgainUs = 250;
constexpr Micros kListenRefreshUs = 100'000;

Outcome outcome_of(ReplyStatus status) {
  if (status == ReplyStatus::kRefused) return Outcome::kOverloaded;
  if (status == ReplyStatus::kDenied) return Outcome::kDenied;
  return status == ReplyStatus::kRolledBack ? Outcome::kRolledBack : Outcome::kUndecided;
}

}  // namespace

struct ClientCore::Parts final : RequestSink {
  Parts(ClientConfig settings, Network& network, CompletionSink& sink)
      : config(std::move(settings)), sink(sink), link(config, network) {
    status.seen = config.seen;
  }

  void fail(const Batch& batch, Outcome outcome) {
    if (batch.may_have_run && outcome != Outcome::kRolledBack) outcome = Outcome::kUndecided;
    if (outcome == Outcome::kUndecided && batch.access == Access::kRead) {
      outcome = Outcome::kUnavailable;
    }
    for (const Batch::Operation& operation : batch.operations) {
      sink.complete({operation.tag, outcome});
    }
  }

  void deliver(BatchPtr batch, ByteView results, bool fast) {
    Reader read(results);
    size_t done = 0;
    for (uint32_t size = 0; done < batch->operations.size() && read(size); ++done) {
      const ByteView result = read.raw(size);
      if (!read.ok()) break;
      sink.complete({batch->operations[done].tag, Outcome::kOk, fast, result});
    }
    if (done == batch->operations.size()) return;
    // The leader holds too many of this client's replies already.
    if (done == 0) requests.pacing().lost();
    batch->drop_first(done);
    // Another replica may have got further with a copy.
    batch->may_have_run = batch->time.has_value();
    queue.put_back(std::move(batch));
  }

  BatchPtr end_upload(Upload& upload) {
    requests.cancel(upload.first(), upload.last());
    return uploads.end(upload);
  }

  void closed(RequestNumber number, OpenRequest& request, const ReplyAssembly* reply) override {
    Upload* const upload = request.batch ? nullptr : uploads.with_request(number);
    Outcome outcome = Outcome::kUndecided;
    if (const ReplyHead* head = reply != nullptr && reply->head() ? &*reply->head() : nullptr) {
      outcome = head->status == ReplyStatus::kOk ? Outcome::kOk : outcome_of(head->status);
      if (outcome != Outcome::kRolledBack) saw(head->last_write, true);
    }
    if (request.asks_time) return take_time(std::move(request.batch), outcome, reply);
    if (request.type == ClientMessage::kUploadRun && upload->time() && reply != nullptr &&
        outcome == Outcome::kUndecided) {
      // Its pieces went to another replica. Under one time, it can take effect only once.
      BatchPtr again = end_upload(*upload);
      again->may_have_run = true;
      return queue.put_back(std::move(again));
    }
    if (request.type == ClientMessage::kUploadPiece) {
      if (outcome == Outcome::kOk) return upload->piece_committed();
      if (outcome == Outcome::kUndecided) outcome = Outcome::kUnavailable;
    }
    BatchPtr batch = request.batch ? std::move(request.batch) : end_upload(*upload);
    if (outcome != Outcome::kOk) return fail(*batch, outcome);
    deliver(std::move(batch), reply->bytes(), request.commit == Commit::kFast);
  }

  void take_time(BatchPtr batch, Outcome outcome, const ReplyAssembly* reply) {
    uint32_t size = 0;
    Slot time{};
    if (outcome != Outcome::kOk || !Reader(reply->bytes())(size, time)) {
      const bool told = outcome == Outcome::kDenied || outcome == Outcome::kRolledBack;
      return fail(*batch, told ? outcome : Outcome::kUnavailable);
    }
    batch->time = time;
    queue.put_back(std::move(batch));
  }

  RequestNumber reserved_from() const override {
    return uploads.oldest() ? uploads.oldest()->first() : next_number;
  }

  void saw(const WriteMark& mark, bool recent) {
    if (mark.slot > status.seen.slot) status.seen = mark;
    if (recent) seen_fresh_until = clock.now() + kSeenFreshUs;
  }

  void hear_of(const ViewNumber& view, bool sequenced) {
    if (link.hear_of(view, sequenced, clock.now())) requests.on_new_view();
  }
  static bool leads(const Member& sender, const ViewNumber& view) {
    return sender.id == view.leader && sender.incarnation == view.incarnation;
  }
  void on(const Member& sender, const ReplyPiece& piece) {
    if (!leads(sender, piece.view)) return;
    if (link.route()) {
      if (piece.head && piece.head->attempt > 1) link.prefer(sender.id);
      route_is_old = route_is_old || piece.view.round > link.view().round;
    } else if (piece.head && link.view().round != 0) {
      hear_of(piece.view, !piece.head->fast_set.empty());
    }
    requests.on_piece(piece);
  }
  void on(const Member& sender, const Vote& vote) {
    hear_of(vote.view, true);
    requests.on_vote(sender.id, vote);
  }
  void on(const Member& sender, const Committed& committed) {
    if (leads(sender, committed.view)) requests.on_committed(committed);
  }
  void on(const Member& sender, const ViewInfo& info) {
    if (info.view.round == 0 && link.route() && link.prefers(sender.id)) link.prefer_another();
    if (link.hear_of(info, clock.now())) requests.on_new_view();
    if (info.committed) saw(*info.committed, info.view == link.view() && link.takes_writes(sender));
  }

  void on_new_key() {
    // A key that had to be asked for replaces one that was retired already.
    if (clock.now() < next_knock_at + kLastLocateUs) requests.on_new_view();
    blocked_since = 0;
    listened_at = 0;
  }

  void expire_unsent() {
    const auto is_late = [this](const Upload& upload) {
      return !upload.may_have_run() && clock.reached(upload.deadline());
    };
    while (Upload* late = uploads.find(is_late)) {
      fail(*end_upload(*late), Outcome::kUnavailable);
    }
    for (const bool large : {false, true}) {
      while (queue.front(large) != nullptr && clock.reached(queue.front(large)->deadline)) {
        fail(*queue.pop(large), Outcome::kUnavailable);
      }
    }
  }

  bool may_send(Access access) const {
    return link.view().round != 0 && (access == Access::kRead || clock.now() < seen_fresh_until);
  }
  bool numbers_left(size_t count) const {
    return raw(next_number) + count - raw(requests.floor()) <= kMaxOpenRequests;
  }
  RequestNumber take_number() {
    return std::exchange(next_number, RequestNumber{raw(next_number) + 1});
  }
  void send(RequestNumber number, OpenRequest request, const std::optional<Slot>& time) {
    request.seen = time ? WriteMark{{}, *time} : status.seen;
    requests.send(number, std::move(request));
  }

  // False if the first batch of that size needs no time, or has one.
  bool ask_for_time(bool large) {
    const Batch& front = *queue.front(large);
    if (!link.times_writes() || front.time || (!large && front.access == Access::kRead))
      return false;
    OpenRequest request{ClientMessage::kRead, front.deadline, queue.pop(large)};
    request.asks_time = true;
    send(take_number(), std::move(request), {});
    return true;
  }

  // False if there was nothing that it could send.
  bool send_small() {
    const Batch* front = queue.front(false);
    if (front == nullptr || !may_send(front->access) || !numbers_left(1)) return false;
    if (ask_for_time(false)) return true;
    const auto type = front->access == Access::kRead ? ClientMessage::kRead : ClientMessage::kWrite;
    const Micros deadline = front->deadline;
    const std::optional<Slot> time = front->time;
    send(take_number(), {type, deadline, queue.pop(false)}, time);
    return true;
  }

  bool send_large() {
    if (!may_send(Access::kWrite)) return false;
    const size_t piece_bytes = max_body_bytes(config.packet_bytes);
    const Batch* front = queue.front(true);
    Upload* upload = uploads.with_next();
    if (upload == nullptr && front != nullptr &&
        uploads.have_room_for(front->body.size(), requests.pacing().quick()) &&
        numbers_left(front->body.size() / piece_bytes + 2)) {
      if (ask_for_time(true)) return true;
      upload = &uploads.begin(queue.pop(true), next_number, piece_bytes);
      next_number = RequestNumber{raw(upload->last()) + 1};
    }
    if (upload == nullptr) return false;
    auto [number, request] = upload->next();
    send(number, std::move(request), upload->time());
    return true;
  }

  // Small operations and pieces of large ones take turns.
  void send_waiting() {
    for (size_t idle = 0; idle < 2 && requests.has_room(); large_turn = !large_turn) {
      idle = (large_turn ? send_large() : send_small()) ? 0 : idle + 1;
    }
  }

  void knock() {
    if (!clock.reached(next_knock_at)) return;
    link.knock();
    next_knock_at = clock.now() + kKnockAgainUs;
  }

  void keep_up_to_date() {
    if (link.generation() == KeyGeneration{}) return;
    if (link.out_of_date() || clock.reached(next_knock_at + kKnockRefreshUs)) knock();
  }

  // Replicas answer nothing under a retired key, so silence is also a reason to knock.
  void locate(bool complaint) {
    if (complaint || link.generation() == KeyGeneration{}) knock();
    link.send_to_all(Locate{config.reply_address, complaint, status.seen});
  }

  void locate_if_blocked() {
    const Batch* front = queue.front(false);
    const bool large = queue.front(true) != nullptr || uploads.with_next() != nullptr;
    if ((front == nullptr || may_send(front->access)) && (!large || may_send(Access::kWrite))) {
      blocked_since = 0;
      return;
    }
    const bool first = blocked_since == 0;
    if (first) blocked_since = clock.now();
    if (!first && !clock.reached(next_locate_at)) return;
    locate(!first);
    next_locate_at =
        clock.now() + std::clamp((clock.now() - blocked_since) / 8, kFirstLocateUs, kLastLocateUs);
    clock.wake_at(next_locate_at);
  }

  void ask_for_route() {
    if (!std::exchange(route_is_old, false) || clock.now() < next_locate_at) return;
    locate(false);
    next_locate_at = clock.now() + kFirstLocateUs;
  }

  void listen() {
    const std::pair news{status.seen.slot, link.view()};
    if (!clock.reached(listened_at + (news != listened_for ? kListenAgainUs : kListenRefreshUs))) {
      return;
    }
    if (news == listened_for || link.generation() == KeyGeneration{}) knock();
    link.send_to_all(AwaitWrite{config.reply_address, status.seen});
    listened_for = news;
    listened_at = clock.now();
    clock.wake_at(listened_at + kListenRefreshUs);
  }

  const ClientConfig config;
  CompletionSink& sink;
  Clock clock;
  ClusterLink link;
  OperationQueue queue{config};
  OpenRequests requests{config, link, clock, *this};
  Uploads uploads;
  RequestNumber next_number{1};
  bool large_turn = false;
  bool route_is_old = false;  // A reply has come from a later view.
  Micros seen_fresh_until = 0;
  Micros blocked_since = 0;
  Micros next_locate_at = 0;
  Micros next_knock_at = 0;
  bool listening = false;
  std::pair<Slot, ViewNumber> listened_for;
  Micros listened_at = 0;
  ClientStatus status;
};

ClientCore::ClientCore(const ClientConfig& config, Network& network, CompletionSink& sink)
    : parts_(std::make_unique<Parts>(config, network, sink)) {}

ClientCore::~ClientCore() = default;

Outcome ClientCore::submit(uint64_t tag, Access access, ByteView operation, Micros now) {
  parts_->clock.set(now);
  return parts_->queue.push(tag, access, operation, parts_->clock.now());
}

void ClientCore::listen(bool on) { parts_->listening = on; }

void ClientCore::receive(ByteView packet, Micros now) {
  Parts& parts = *parts_;
  parts.clock.set(now);
  ++parts.status.packets_received;
  const KeyGeneration generation = parts.link.generation();
  const auto opened = parts.link.open(packet);
  if (parts.link.generation() != generation) parts.on_new_key();
  parts.status.heard = parts.status.heard || opened.has_value();
  const bool parsed =
      opened && MessagesToClient::dispatch(opened->messages, [&](const auto& message) {
        parts.on(opened->sender, message);
      });
  if (!parsed) ++parts.status.packets_rejected;
}

Micros ClientCore::step(Micros now) {
  Parts& parts = *parts_;
  parts.clock.set(now);
  parts.expire_unsent();
  if (parts.requests.step()) parts.locate(true);
  parts.keep_up_to_date();
  parts.send_waiting();
  parts.locate_if_blocked();
  parts.ask_for_route();
  if (parts.listening) parts.listen();
  parts.requests.set_timers();
  for (const bool large : {false, true}) {
    if (const Batch* front = parts.queue.front(large)) parts.clock.wake_at(front->deadline);
  }
  const Micros wake = parts.clock.take_wake();
  return wake <= parts.clock.now() ? now : wake;
}

ClientStatus ClientCore::status() const {
  ClientStatus status = parts_->status;
  status.view = parts_->link.view();
  status.sequenced = parts_->link.sequenced();
  status.packets_sent = parts_->link.packets_sent();
  status.retries = parts_->requests.retries();
  return status;
}

}  // namespace stampede
