// Usage: rushlight_decoder THREADS MODEL.pt2 fp32|int8|int4
// With THREADS alone, it prints how many bytes a second that many threads read from memory.

#include <rushlight/model.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/empty.h>
#include <rushlight/parallel.h>
#include <rushlight/session.h>

#include <map>

#include "core/machine_limits.h"
#include "serve.h"

namespace {

class RushlightDecoder : public Decoder {
 public:
  explicit RushlightDecoder(const rush::Model& model) : session_(model) {}

  void reset() override {
    session_.reset();
    position_ = 0;
  }

  std::span<const float> feed(std::span<const Token> tokens) override {
    const auto count = static_cast<int64_t>(tokens.size());
    const rush::Tensor ids = rush::empty({1, count}, rush::kLong);
    std::ranges::copy(tokens, ids.data_ptr<int64_t>());
    logits_ = session_.run({ids, rush::arange(position_, position_ + count)})[0];
    position_ += count;
    return {logits_.data_ptr<float>(), static_cast<size_t>(logits_.numel())};
  }

 private:
  rush::Session session_;
  int64_t position_ = 0;
  rush::Tensor logits_;
};

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  rush::set_num_threads(std::stoi(arguments.at(0)));
  if (arguments.size() == 1) {
    std::cout << rush::measure_memory_bandwidth() << '\n';
    return 0;
  }
  const std::map<std::string, rush::Precision> precisions{{"fp32", rush::Precision::Float32},
                                                          {"int8", rush::Precision::Int8},
                                                          {"int4", rush::Precision::Int4}};
  RushlightDecoder decoder(
      rush::load_model(arguments.at(1), {.precision = precisions.at(arguments.at(2))}));
  serve(decoder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
