#include "fuzz/targets.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <rushlight/rushlight.h>
#include <rushlight/tokenizer.h>

#include "core/text.h"
#include "dispatch/schema.h"
#include "graph/symbolic_parser.h"
#include "io/npy.h"
#include "io/read_anything.h"
#include "io/safetensors.h"
#include "io/zip_writer.h"

namespace rush::testing {
namespace {

// The parsers behind a zip archive take its entries as text, each after "\n==> NAME\n". So a change
// of length breaks no offset or checksum.
std::string zipped(std::string_view entries) {
  constexpr std::string_view kMark = "\n==> ";
  std::string archive;
  io::ZipWriter zip([&](std::string_view bytes) { archive += bytes; });
  for (size_t at = entries.find(kMark); at != std::string_view::npos;) {
    const size_t start = at + kMark.size();
    at = entries.find(kMark, start);
    const std::string_view entry = entries.substr(start, at - start);
    const std::string_view name = entry.substr(0, entry.find('\n'));
    zip.add(name, {entry.substr(std::min(name.size() + 1, entry.size()))});
  }
  zip.finish();
  return archive;
}

void read_zip(std::string_view input) { read_anything(without_checksums(std::string(input))); }

void read_entries(std::string_view input) { read_anything(zipped(input)); }

// The format from before PyTorch 1.6 is no zip archive.
void read_pickle(std::string_view input) {
  input.starts_with('\x80') ? read_anything(input) : read_entries(input);
}

void read_npy(std::string_view input) { touch(io::read_npy(io::Bytes::copy_of(input))); }

// It has no length before its header, for the same reason as a zip archive has no offsets.
void read_safetensors(std::string_view input) {
  std::string file;
  io::append_little_endian<uint64_t>(file, std::min(input.find("\n==>"), input.size()));
  file += input;
  for (const auto& stored : io::read_safetensors(io::Bytes::copy_of(file))) touch(stored.tensor);
}

void read_tokenizer(std::string_view input) {
  const Tokenizer tokenizer = load_tokenizer_from_memory(input);
  const std::string text = " The quick <s> fox's  12345 jumps,\r\n\tCrème 中文 \xff<mask> over!";
  const std::vector<int64_t> ids = tokenizer.encode(text);
  tokenizer.decode(ids);
  tokenizer.encode_pairs({text, ""}, {"a", text}, {.max_length = 16});
  TextStream stream(tokenizer);
  for (int64_t id = -1; id < 40; ++id) stream.push({id});
  stream.finish();
}

void read_size_expression(std::string_view input) {
  const auto resolve = [](const InputReference& found) { return SymExpr::symbol(found.path[0]); };
  const SymExpr expression = input.find("L[") == std::string_view::npos
                                 ? parse_sym_expr(input)
                                 : parse_guard(input, resolve);
  expression.str();
  for (const int64_t size : {int64_t{7}, int64_t{0}, int64_t{-1}, INT64_MAX}) {
    SymbolValues values;
    expression.solve(size, values);
    for (const std::string& symbol : expression.symbols()) values.set(symbol, size);
    expression.evaluate(values);
  }
}

void read_schema(std::string_view input) {
  for (const Argument& argument : Schema::parse(input).arguments) describe(argument.type);
}

// A model may rightly loop for ever.
class Deadline {
 public:
  Deadline()
      : watcher_([this] {
          std::unique_lock lock(mutex_);
          has_passed =
              !ended_.wait_for(lock, std::chrono::milliseconds(300), [&] { return done_; });
        }) {}
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() {
    {
      const std::lock_guard lock(mutex_);
      done_ = true;
    }
    ended_.notify_one();
    watcher_.join();
  }

  std::atomic<bool> has_passed = false;

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
  std::thread watcher_;
};

void load_and_run(std::string_view input) {
  const Model model = load_model_from_memory(zipped(input), {.threads = 1});
  std::vector<Tensor> inputs;
  for (const TensorInfo& info : model.inputs()) {
    std::vector<int64_t> sizes;
    for (const DimensionInfo& dimension : info.dimensions) sizes.push_back(dimension.min);
    inputs.push_back(ones(sizes, info.dtype));
  }
  const Deadline deadline;
  for (int run = 0; run < 2; ++run) {
    for (const Tensor& output : model.run(inputs, {.cancel = &deadline.has_passed})) touch(output);
  }
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr FuzzTarget kTargets[] = {
      {"zip", read_zip},
      {"graph", read_entries, true},
      {"tokenizer", read_tokenizer, true},
      {"size_expression", read_size_expression},
      {"pickle", read_pickle},
      {"npy", read_npy},
      {"safetensors", read_safetensors, true},
      {"schema", read_schema},
      {"load_and_run", load_and_run, true},
  };
  return kTargets;
}

bool fuzz_once(const FuzzTarget& target, std::string_view input) {
  // So that a large tensor is refused, and no step takes long.
  constexpr int64_t kMostMemory = 16 << 20;
  const int64_t usual = get_limit(Limit::MemoryBytes);
  set_limit(Limit::MemoryBytes, kMostMemory);
  bool is_accepted = false;
  try {
    target.read(input);
    is_accepted = true;
  } catch (const Error& error) {
    // Some advice takes several lines.
    std::string message = error.msg();
    std::erase(message, '\n');
    if (escaped(message) != message) {
      std::fprintf(stderr, "A message holds raw text: %s\n", escaped(message).c_str());
      std::abort();
    }
  }
  set_limit(Limit::MemoryBytes, usual);
  return is_accepted;
}

}  // namespace rush::testing
