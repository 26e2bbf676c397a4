#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>

#include <rushlight/arg.h>
#include <rushlight/detail/durations.h>

namespace rush::data {

struct DataLoaderOptions {
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t batch_size) : batch_size_(batch_size) {}

  RUSH_ARG(size_t, batch_size) = 1;
  /// With none, the thread that iterates loads each batch when it needs it.
  RUSH_ARG(size_t, workers) = 0;
  /// How many batches are loaded ahead: by default twice `workers`.
  RUSH_ARG(std::optional<size_t>, max_jobs);
  /// How long to wait for a worker's batch before throwing.
  RUSH_ARG(std::optional<std::chrono::milliseconds>, timeout);
  /// If false, batches come in the order in which workers finish them.
  RUSH_ARG(bool, enforce_ordering) = true;
  /// Whether to leave out a last batch that is not full.
  RUSH_ARG(bool, drop_last) = false;
};

/// The options, checked and with the defaults filled in.
struct FullDataLoaderOptions {
  explicit FullDataLoaderOptions(const DataLoaderOptions& options);

  size_t batch_size;
  size_t workers;
  size_t max_jobs;
  std::optional<std::chrono::milliseconds> timeout;
  bool enforce_ordering;
  bool drop_last;
};

/// Thrown to the caller in place of the batch whose loading threw in a worker.
struct WorkerException : std::exception {
  explicit WorkerException(std::exception_ptr original);
  const char* what() const noexcept override { return message.c_str(); }

  std::exception_ptr original_exception;
  std::string message;
};

}  // namespace rush::data
