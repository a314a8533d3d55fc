// Lets the first SIGINT or SIGTERM end a long run early, with its results. The second one kills.
#pragma once

#include <csignal>

namespace stampede {

class StopSignal {
 public:
  StopSignal() {
    struct sigaction action{};
    action.sa_handler = [](int) { raised_ = 1; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  }

  bool raised() const { return raised_ != 0; }

 private:
  static inline volatile std::sig_atomic_t raised_ = 0;
};

}  // namespace stampede
