#include <rushlight/data/chunk_dataset.h>
#include <rushlight/data/loader_options.h>

#include "core/check.h"

namespace rush {

void detail::require_of_data(bool condition, const char* message) {
  check(condition, "{}", message);
}

namespace data {

FullDataLoaderOptions::FullDataLoaderOptions(const DataLoaderOptions& options)
    : batch_size(options.batch_size()),
      workers(options.workers()),
      max_jobs(options.max_jobs().value_or(2 * workers)),
      timeout(options.timeout()),
      enforce_ordering(options.enforce_ordering()),
      drop_last(options.drop_last()) {
  constexpr size_t kMostWorkers = 1024;
  check<ValueError>(batch_size > 0, "batch_size must be 1 or more");
  check<ValueError>(workers <= kMostWorkers, "a loader can have {} workers, but {} were asked for",
                    kMostWorkers, workers);
  check<ValueError>(workers == 0 || max_jobs > 0,
                    "max_jobs must be 1 or more when there are workers");
}

WorkerException::WorkerException(std::exception_ptr original)
    : message("a worker of the data loader failed: ") {
  original_exception = std::move(original);
  try {
    std::rethrow_exception(original_exception);
  } catch (const std::exception& error) {
    message += error.what();
  } catch (...) {
    message += "it threw something that is no std::exception";
  }
}

datasets::ChunkDatasetOptions::ChunkDatasetOptions(size_t preloader_count, size_t batch_size,
                                                   size_t cache_size,
                                                   size_t cross_chunk_shuffle_count)
    : preloader_count_(preloader_count),
      batch_size_(batch_size),
      cache_size_(cache_size),
      cross_chunk_shuffle_count_(cross_chunk_shuffle_count) {
  check<ValueError>(preloader_count > 0, "preloader_count must be 1 or more");
  check<ValueError>(batch_size > 0, "batch_size must be 1 or more");
  check<ValueError>(cross_chunk_shuffle_count > 0, "cross_chunk_shuffle_count must be 1 or more");
  check<ValueError>(cache_size >= batch_size, "a cache_size of {} cannot hold a batch of {}",
                    cache_size, batch_size);
}

}  // namespace data
}  // namespace rush
