// Runs `RUSH_LIBRARY` blocks. An exception cannot pass through the dynamic linker, so a plug-in's
// blocks only queue up while it loads, and run afterwards.

#include <map>
#include <mutex>

#include <rushlight/library.h>

#include "core/check.h"
#include "core/os/shared_library.h"
#include "core/text.h"

namespace rush {
namespace {

struct Block {
  const char* name_space;
  void (*fill)(Library&);
};

thread_local std::vector<Block>* queued_blocks = nullptr;

struct StaticLibraries {
  // A block may itself load a plug-in.
  std::recursive_mutex mutex;
  std::vector<Library> filled;
  // The linker loads a file once, so the blocks of one that failed are kept for the next try.
  std::map<std::string, std::vector<Block>> failed;
};

// Never destroyed, since other threads may still call these operators during the exit.
StaticLibraries& static_libraries() {
  static auto* const libraries = new StaticLibraries;
  return *libraries;
}

// All or nothing.
void run_blocks(ArrayRef<Block> blocks) {
  std::vector<Library> filled;
  for (const Block& block : blocks) block.fill(filled.emplace_back(block.name_space));
  StaticLibraries& libraries = static_libraries();
  const std::lock_guard lock(libraries.mutex);
  for (Library& library : filled) libraries.filled.push_back(std::move(library));
}

void queue_blocks_of(const std::string& path, std::vector<Block>& blocks) {
  std::vector<Block>* const outer = std::exchange(queued_blocks, &blocks);
  try {
    // Without a slash, the linker would search its own folders instead of the current one.
    const os::SharedLibrary file(path.find('/') == std::string::npos ? "./" + path : path);
    file.check_shares_rushlight();
  } catch (...) {
    queued_blocks = outer;
    throw;
  }
  queued_blocks = outer;
}

}  // namespace

bool detail::register_static_library(const char* name_space, void (*fill)(Library&)) {
  if (queued_blocks != nullptr) {
    queued_blocks->push_back({name_space, fill});
  } else {
    run_blocks(Block{name_space, fill});
  }
  return true;
}

void load_library(const std::string& path) try {
  StaticLibraries& libraries = static_libraries();
  const std::lock_guard lock(libraries.mutex);
  std::vector<Block>& blocks = libraries.failed[path];
  queue_blocks_of(path, blocks);
  run_blocks(blocks);
  libraries.failed.erase(path);
} catch (Error& error) {
  error.add_context(escaped(path));
  throw;
}

}  // namespace rush
