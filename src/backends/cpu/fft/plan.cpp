#include "backends/cpu/fft/plan.h"

#include <algorithm>

#include "core/os/per_thread.h"

namespace rush::cpu::fft {
namespace {

// What a thread keeps beside its latest plan. A plan has up to three complex numbers for each row.
constexpr size_t kMostPlans = 16;
constexpr int64_t kMostRows = int64_t{1} << 21;

}  // namespace

template <class T>
Plan<T>::Plan(const Key& key)
    : key(key), rows(working_rows(key.length) + 1), dft(Dft<T>::make(key.length, *key.ops)) {
  for (int64_t k = 0; key.is_paired && k <= key.length / 2; ++k) {
    const UnitRoot root(k, 2 * key.length);
    untangling_factors.push_back(static_cast<T>(root.imaginary));
    untangling_factors.push_back(static_cast<T>(-root.real));
  }
}

template <class T>
std::shared_ptr<const Plan<T>> Plan<T>::of(const Key& key) {
  // The latest comes first. With no lock, there is none that a fork could leave held.
  auto& recent = os::per_thread<std::vector<std::shared_ptr<const Plan>>>();
  const auto found = std::find_if(recent.begin(), recent.end(),
                                  [&](const auto& plan) { return plan->key == key; });
  if (found != recent.end()) {
    std::rotate(recent.begin(), found, found + 1);
    return recent.front();
  }
  size_t kept = 0;
  for (int64_t rows = 0; kept < std::min(recent.size(), kMostPlans); ++kept) {
    rows += recent[kept]->rows;
    if (rows > kMostRows) break;
  }
  recent.resize(kept);
  return *recent.insert(recent.begin(), std::make_shared<const Plan>(key));
}

template struct Plan<float>;
template struct Plan<double>;

}  // namespace rush::cpu::fft
