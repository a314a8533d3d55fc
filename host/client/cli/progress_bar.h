// One line on standard error that is redrawn in place. Without a terminal it shows nothing.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "enclave/wire/ids.h"

namespace stampede {

class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (terminal_) std::fputs(kClearLine, stderr);
  }

  // `ops` is a running total, from which it shows the present rate.
  void show(Micros now, const char* phase, double share, uint64_t ops, uint64_t errors) {
    if (!terminal_ || now < drawn_at_ + kRedrawUs) return;
    std::string bar(static_cast<size_t>(std::clamp(share, 0.0, 1.0) * kWidth), '#');
    bar.resize(kWidth, '.');
    const double rate =
        static_cast<double>(ops - drawn_ops_) * 1e6 / static_cast<double>(now - drawn_at_);
    std::fprintf(stderr, "%s%-10s [%s] %9.0f ops/s  %s errors", kClearLine, phase, bar.c_str(),
                 rate, std::to_string(errors).c_str());
    drawn_at_ = now;
    drawn_ops_ = ops;
  }

 private:
  static constexpr const char* kClearLine = "\r\033[K";
  static constexpr size_t kWidth = 30;
  static constexpr Micros kRedrawUs = 200'000;

  const bool terminal_ = isatty(STDERR_FILENO) != 0;
  Micros drawn_at_ = 0;
  uint64_t drawn_ops_ = 0;
};

}  // namespace stampede
