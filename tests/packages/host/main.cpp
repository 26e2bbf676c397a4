// Usage: host MODEL.pt2 [PLUG-IN]

#include <iostream>

#include <rushlight/rushlight.h>

int main(int argc, char** argv) try {
  if (argc > 2) rush::load_library(argv[2]);

  // Autograd and operators by name register nothing that a linker could drop.
  const rush::Tensor x = rush::ones({2}, rush::requires_grad());
  rush::call_operator("aten::mul.Tensor", x, x).sum().backward();
  if (x.grad().sum().item<float>() != 4) return 1;

  const rush::Model model = rush::load_model(argv[1]);
  const rush::Tensor output = model.run(model.example_inputs())[0];
  std::cout << output.sizes();
  for (int64_t i = 0; i < 10; ++i) std::cout << ' ' << output.flatten()[i].item<float>();
  std::cout << '\n';
} catch (const rush::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
