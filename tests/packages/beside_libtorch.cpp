// Both libraries in one file, on the same memory, each with its own threads and errors.

#include <ATen/ATen.h>

#include <iostream>

#include <rushlight/rushlight.h>

int main() {
  const at::Tensor theirs = at::randn({300, 300});
  const rush::Tensor ours = rush::from_blob(theirs.data_ptr(), {300, 300});
  const rush::Tensor product = ours.mm(ours);
  try {
    ours.mm(ours[0]);
    return 1;
  } catch (const rush::Error&) {
    if (!at::from_blob(product.data_ptr(), {300, 300}).allclose(theirs.mm(theirs), 0, 1e-3))
      return 1;
  }
  std::cout << "the products agree\n";
}
