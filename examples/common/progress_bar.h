#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>
#include <utility>

/// One line that shows how far a run of steps has come. Off a terminal, only its end is printed.
class ProgressBar {
 public:
  ProgressBar(std::string title, int64_t steps) : title_(std::move(title)), steps_(steps) {}

  void advance(double loss) {
    ++done_;
    // A running mean at first, and then one over about the last 50 steps.
    loss_ += (loss - loss_) / static_cast<double>(done_ < 50 ? done_ : 50);
    const bool is_last = done_ == steps_;
    if (!is_last && !is_terminal_) return;

    const double seconds = std::difftime(std::time(nullptr), start_);
    const double share = static_cast<double>(done_) / static_cast<double>(steps_);
    const std::string bar(static_cast<size_t>(share * kWidth), '#');
    std::printf("%s%s [%-*s] %3.0f%%  loss %.4f  %.0f s%s", is_terminal_ ? "\r\033[K" : "",
                title_.c_str(), kWidth, bar.c_str(), 100 * share, loss_,
                is_last ? seconds : seconds / share - seconds, is_last ? "\n" : " left");
    std::fflush(stdout);
  }

 private:
  static constexpr int kWidth = 30;

  std::string title_;
  int64_t steps_;
  int64_t done_ = 0;
  double loss_ = 0;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::time_t start_ = std::time(nullptr);
};
