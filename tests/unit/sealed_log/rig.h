// A sealed log on a simulated disk, with a clock.
#pragma once

#include "enclave/sealed_log/sealed_log.h"
#include "sim/disk.h"

namespace stampede::sealed {

using Strings = std::vector<std::string>;

constexpr Key kKey = {1};
constexpr LogTuning kSmallTuning = {512, 2048, 5'000, 1'000};

struct Contents : RecoverySink, Ordered<Contents> {
  bool snapshot_chunk(ByteView chunk) override {
    chunks.emplace_back(chunk.text());
    return true;
  }
  bool snapshot_end() override { return has_snapshot = true; }
  bool record(ByteView record) override {
    records.emplace_back(record.text());
    return record.text() != "nonsense";
  }
  void discard() override { *this = {}; }

  Strings chunks;
  bool has_snapshot = false;
  Strings records;
  STAMPEDE_FIELDS(chunks, has_snapshot, records)
};

struct Rig {
  explicit Rig(uint64_t seed = 1) : random(seed), disk(random.next()) {}

  // A new enclave, which has not taken a step yet.
  void start() {
    disk.kill_process();
    contents = {};
    log = std::make_unique<SealedLog>(std::vector<DiskKey>{{generation, key}}, Incarnation{1}, disk,
                                      random, contents, tuning);
  }

  // Runs until the next event. False if there is none, for a log that is wholly idle.
  bool turn() {
    const Micros log_wake = log->step(now);
    bool delivered = false;
    const Micros disk_wake = disk.run(now, [&](const DiskCompletion& completion) {
      log->complete(completion);
      delivered = true;
    });
    const Micros wake = delivered ? now : std::min(log_wake, disk_wake);
    if (wake != kNever) now = std::max(now, wake);
    return wake != kNever;
  }

  // False if the log is still retrying something.
  bool settle(unsigned turns = 20'000) {
    while (turns > 0 && turn()) --turns;
    return turns > 0;
  }

  const Contents& restart() {
    start();
    settle();
    return contents;
  }

  Ticket append(std::string_view record) { return log->append(ByteView(record)); }
  Ticket commit(std::string_view record) {
    const Ticket ticket = append(record);
    log->sync(ticket);
    settle();
    return ticket;
  }

  void write_snapshot(const Strings& chunks) {
    log->begin_snapshot();
    for (const std::string& chunk : chunks) log->add_snapshot_chunk(ByteView(chunk));
    log->finish_snapshot();
    settle();
  }

  void checkpoint(const Strings& chunks) {
    const Cut cut = log->cut();
    write_snapshot(chunks);
    log->sync(log->adopt_snapshot(cut));
    settle();
  }

  sim::Rng random;
  sim::SimulatedDisk disk;
  Key key = kKey;
  LogTuning tuning = kSmallTuning;
  Contents contents;
  KeyGeneration generation{};
  std::unique_ptr<SealedLog> log;
  Micros now = 0;
};

}  // namespace stampede::sealed
