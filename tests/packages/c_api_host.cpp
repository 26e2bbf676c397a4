// A C++ host that shares neither compiler nor standard library with Rushlight.

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

#include <rushlight/c_api.h>

namespace {

void check(RushStatus status) {
  if (status != RUSH_OK) throw std::runtime_error(rush_last_error());
}

std::shared_ptr<RushModel> load(const char* path) {
  RushModel* model = nullptr;
  check(rush_model_load(path, nullptr, &model));
  return {model, rush_model_free};
}

// Both sides throw and catch, each with its own runtime.
bool is_refused(const char* path) try {
  load(path);
  return false;
} catch (const std::runtime_error&) {
  return true;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  if (!is_refused(argv[0])) return 1;
  const std::shared_ptr<RushModel> model = load(argv[1]);
  RushManagedTensor* images = nullptr;
  check(rush_model_example_inputs(model.get(), &images, 1));

  std::vector<int64_t> shape{images->dl_tensor.shape[0], 10};
  std::vector<float> logits(shape[0] * shape[1]);
  const RushTensor output{logits.data(), {RUSH_CPU, 0}, 2, {RUSH_FLOAT, 32, 1},
                          shape.data(),  nullptr,       0};
  check(rush_model_run_into(model.get(), &images->dl_tensor, 1, &output, 1, nullptr));
  rush_tensor_free(images);
  std::cout << "[]";
  for (int i = 0; i < 10; ++i) std::cout << ' ' << logits[i];
  std::cout << '\n';
}
