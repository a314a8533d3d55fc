#include "sim/scheduler.h"

#include <cinttypes>
#include <cstdarg>

namespace stampede::sim {
namespace {

// Far more than any run needs: only a storm of packets, or a step that never rests, gets here.
constexpr uint32_t kMaxActions = 1'000'000;

}  // namespace

std::string text(const char* format, ...) {
  std::array<char, 1024> buffer;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  va_end(arguments);
  return buffer.data();
}

void Scheduler::at(Micros time, std::function<void()> action) {
  if (free_actions_.empty()) {
    free_actions_.push_back(static_cast<uint32_t>(actions_.size()));
    actions_.emplace_back();
  }
  const uint32_t index = free_actions_.back();
  free_actions_.pop_back();
  actions_[index] = std::move(action);
  heap_.push_back({std::max(time, now_), scheduled_++, index});
  std::push_heap(heap_.begin(), heap_.end());
}

void Scheduler::run_for(Micros duration) {
  const Micros end = now_ + duration;
  while (!heap_.empty() && heap_.front().time <= end) {
    std::pop_heap(heap_.begin(), heap_.end());
    const Due due = heap_.back();
    heap_.pop_back();
    now_ = due.time;
    const std::function<void()> action = std::move(actions_[due.action]);
    free_actions_.push_back(due.action);
    action();
    throw_if_failed();
    if (scheduled_ > kMaxActions) throw Violation("stuck: the run never comes to rest");
  }
  now_ = end;
}

bool Scheduler::run_until(const std::function<bool()>& done, Micros limit) {
  const Micros start = now_;
  while (!done()) {
    if (now_ - start >= limit) return false;
    // Asking may be costly, so the longer the wait, the less often.
    run_for(std::clamp<Micros>((now_ - start) / 16, 20, 5 * kMillisecond));
  }
  return true;
}

void Scheduler::unsafe(const std::string& why) {
  note("check", why);
  if (failure_.empty()) failure_ = "unsafe: " + why;
}

void Scheduler::throw_if_failed() const {
  if (!failure_.empty()) throw Violation(failure_);
}

void Scheduler::note(std::string_view who, std::string_view what) const {
  if (trace_ == nullptr) return;
  std::fprintf(trace_, "%6" PRIu64 ".%03" PRIu64 " ms  %-12.*s %.*s\n", now_ / kMillisecond,
               now_ % kMillisecond, static_cast<int>(who.size()), who.data(),
               static_cast<int>(what.size()), what.data());
}

}  // namespace stampede::sim
