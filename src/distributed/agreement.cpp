#include "distributed/agreement.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include <rushlight/ops/empty.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/zeros.h>

#include "core/check.h"
#include "distributed/group.h"

namespace rush::distributed::detail {
namespace {

// Every call's description has this length, so comparing them never goes wrong itself.
constexpr int64_t kDescriptionBytes = 256;

// A long one keeps its start, and a hash of the whole.
std::string shortened(const std::string& call) {
  constexpr size_t kKept = kDescriptionBytes - 32;
  if (call.size() <= kKept) return call;
  return format_message("{}... {:x}", call.substr(0, kKept), std::hash<std::string>()(call));
}

char* characters_of(const Tensor& bytes) { return static_cast<char*>(bytes.data_ptr()); }

}  // namespace

std::string list_ranks(const std::vector<int>& ranks) {
  constexpr size_t kMostShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(ranks.size(), kMostShown); ++i) {
    text += (i == 0 ? "" : ", ") + std::to_string(ranks[i]);
  }
  if (ranks.size() > kMostShown) text += format_message(" and {} more", ranks.size() - kMostShown);
  return text;
}

void check_same_call(const Group& group, const std::string& call) {
  Staging staging(kCPU);
  const Tensor all = staging.write(empty({group.size(), kDescriptionBytes}, kByte));
  const Tensor own = staging.read(zeros({kDescriptionBytes}, kByte));
  shortened(call).copy(characters_of(own), kDescriptionBytes - 1);
  group.host().all_gather(all, own);
  const char* const first = characters_of(all);
  for (int rank = 1; rank < group.size(); ++rank) {
    const char* const other = first + rank * kDescriptionBytes;
    check<DistError>(std::strcmp(first, other) == 0,
                     "the ranks disagree: rank {} called {}, but rank {} called {}. All must make "
                     "the same calls in the same order.",
                     group.ranks()[0], first, group.ranks()[rank], other);
  }
}

std::vector<std::string> all_gather_text(const std::string& text, const ProcessGroup& group) {
  const Tensor lengths = empty({group.size()}, kLong);
  all_gather_into_tensor(lengths, full({1}, std::ssize(text), kLong), {group});
  std::vector<Tensor> all;
  for (int rank = 0; rank < group.size(); ++rank) {
    all.push_back(empty({lengths.data_ptr<int64_t>()[rank]}, kByte));
  }
  std::copy(text.begin(), text.end(), characters_of(all[group.rank()]));
  all_gather(all, all[group.rank()], {group});
  std::vector<std::string> texts;
  for (const Tensor& each : all) {
    texts.emplace_back(characters_of(each), characters_of(each) + each.numel());
  }
  return texts;
}

void on_every_rank(const ProcessGroup& group, rush::detail::FunctionRef<void()> body) {
  std::exception_ptr own;
  std::string problem;
  try {
    body();
  } catch (const std::exception& error) {
    own = std::current_exception();
    problem = format_message("rank {} failed: {}", get_rank(), error.what());
  }
  const std::vector<std::string> problems = all_gather_text(problem, group);
  if (own) std::rethrow_exception(own);
  for (const std::string& other : problems) {
    if (!other.empty()) throw DistError(other);
  }
}

}  // namespace rush::distributed::detail
