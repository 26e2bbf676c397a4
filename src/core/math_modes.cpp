#include "core/math_modes.h"

#include <atomic>
#include <bit>

#include "core/check.h"
#include "core/text.h"

namespace rush {
namespace {

// All switches share one word, so that a reader sees a state that really was.
struct Word {
  MathModes modes;
  uint8_t unused[sizeof(uint64_t) - sizeof(MathModes)] = {};
};

constinit std::atomic<uint64_t> switches = std::bit_cast<uint64_t>(Word());

template <class T>
void set(auto which, T value) {
  uint64_t before = switches.load();
  Word after;
  do {
    after = std::bit_cast<Word>(before);
    after.modes.*which = value;
  } while (!switches.compare_exchange_weak(before, std::bit_cast<uint64_t>(after)));
}

CuBLASReductionOption reduction_option(bool allow_reduced_precision, bool allow_splitk) {
  using enum CuBLASReductionOption;
  check(allow_splitk || !allow_reduced_precision,
        "reduced precision applies only to the partial sums of split-K, so it cannot be allowed "
        "without that. Pass allow_splitk=true, or allow_reduced_precision=false.");
  if (allow_reduced_precision) return AllowReducedPrecisionWithSplitK;
  return allow_splitk ? DisallowReducedPrecisionAllowSplitK
                      : DisallowReducedPrecisionDisallowSplitK;
}

}  // namespace

uint64_t math_modes_key() { return switches.load(std::memory_order_relaxed); }

MathModes math_modes() { return std::bit_cast<Word>(math_modes_key()).modes; }

Context& globalContext() {
  static Context context;
  return context;
}

bool Context::allowTF32CuBLAS() const { return math_modes().tf32_products(); }

void Context::setAllowTF32CuBLAS(bool allow) {
  setFloat32MatmulPrecision(allow ? "high" : "highest");
}

Float32MatmulPrecision Context::float32MatmulPrecision() const {
  return math_modes().float32_products;
}

void Context::setFloat32MatmulPrecision(const std::string& precision) {
  using enum Float32MatmulPrecision;
  if (precision == "highest") return set(&MathModes::float32_products, HIGHEST);
  if (precision == "high") return set(&MathModes::float32_products, HIGH);
  if (precision == "medium") return set(&MathModes::float32_products, MEDIUM);
  fail<ValueError>(R"(the precision must be "highest", "high" or "medium", but is {})",
                   rush::quoted(precision));
}

CuBLASReductionOption Context::allowFP16ReductionCuBLAS() const {
  return math_modes().float16_sums;
}

void Context::setAllowFP16ReductionCuBLAS(bool allow_reduced_precision, bool allow_splitk) {
  set(&MathModes::float16_sums, reduction_option(allow_reduced_precision, allow_splitk));
}

CuBLASReductionOption Context::allowBF16ReductionCuBLAS() const {
  return math_modes().bfloat16_sums;
}

void Context::setAllowBF16ReductionCuBLAS(bool allow_reduced_precision, bool allow_splitk) {
  set(&MathModes::bfloat16_sums, reduction_option(allow_reduced_precision, allow_splitk));
}

bool Context::allowTF32CuDNN() const { return math_modes().tf32_convolutions; }
void Context::setAllowTF32CuDNN(bool allow) { set(&MathModes::tf32_convolutions, allow); }

bool Context::benchmarkCuDNN() const { return math_modes().benchmarks_convolutions; }
void Context::setBenchmarkCuDNN(bool enabled) { set(&MathModes::benchmarks_convolutions, enabled); }

bool Context::deterministicCuDNN() const { return math_modes().deterministic_convolutions; }

void Context::setDeterministicCuDNN(bool enabled) {
  set(&MathModes::deterministic_convolutions, enabled);
}

}  // namespace rush
