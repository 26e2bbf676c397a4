#include <gtest/gtest.h>

#include <rushlight/library.h>
#include <rushlight/ops/ones.h>

#include "dispatch/tracer.h"
#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;

RUSH_LIBRARY(linked_in, m) {
  m.def("answer() -> int", []() -> int64_t { return 42; });
}

TEST(Library, RegistersWhenTheProgramStarts) {
  EXPECT_EQ(call_operator<int64_t>("linked_in::answer"), 42);
}

TEST(Library, CarriesEachKindOfValue) {
  Library library("mine");
  library.def(
      "all(Tensor[] xs, Tensor? bias, int[]? sizes, float[] weights, str text, Scalar s=2, "
      "ScalarType? dtype=None) -> (Tensor[], str, int[], float)",
      [](TensorList xs, const std::optional<Tensor>& bias, OptionalIntArrayRef sizes,
         const std::vector<double>& weights, const std::string& text, const Scalar& s,
         std::optional<ScalarType> dtype) {
        const std::vector<Tensor> tensors{xs.back().add(s).to(dtype.value_or(kLong))};
        return std::tuple(tensors, bias ? text : text + "!", sizes->vec(), weights.back());
      });
  using Results = std::tuple<std::vector<Tensor>, std::string, std::vector<int64_t>, double>;
  const auto [tensors, text, sizes, weight] = call_operator<Results>(
      "mine::all", std::vector{ones({1})}, std::nullopt, std::vector{4, 5}, std::vector{0.5}, "hi");
  EXPECT_EQ(tensors.at(0).dtype(), kLong);
  EXPECT_EQ(tensors.at(0).item<int64_t>(), 3);
  EXPECT_EQ(text, "hi!");
  EXPECT_EQ(sizes, (std::vector<int64_t>{4, 5}));
  EXPECT_EQ(weight, 0.5);
}

TEST(Library, ChecksSignaturesAgainstTheSchema) {
  Library library("mine");
  library.def("f(Tensor x, int n) -> Tensor");
  EXPECT_TRUE(fails_with<TypeError>({"(Tensor, int) -> (Tensor)", "(Tensor, float)"}, [&] {
    library.impl("f", kCPU, [](const Tensor& x, double) { return x; });
  }));
  EXPECT_TRUE(fails_with<TypeError>({"returns (Tensor)", "(bool)"},
                                    [] { call_operator<bool>("mine::f", ones({1}), 1); }));
  EXPECT_TRUE(fails_with<NotImplementedError>({"no kernel for cpu"},
                                              [] { call_operator("mine::f", ones({1}), 1); }));
}

TEST(Library, ReplacesABuiltInKernelWhileItLives) {
  const Tensor x = ones({1});
  {
    Library library("aten");
    library.impl("neg", kCPU, [](const Tensor& self) { return self.neg().mul(5); });
    EXPECT_EQ(x.neg().item<float>(), -5);
  }
  EXPECT_EQ(x.neg().item<float>(), -1);
  EXPECT_EQ(active_layers(0), 0);
}

TEST(Library, ATracerSeesThroughCompositesAlone) {
  const auto twice = [](const Tensor& x) { return x.add(x); };
  Library library("mine");
  library.def("planned(Tensor x) -> Tensor").composite("planned", twice);
  library.def("eager(Tensor x) -> Tensor", twice);
  const Tensor x = ones({2}, kMeta);
  Tracer tracer(kCPU);
  call_operator("mine::planned", x);
  EXPECT_EQ(tracer.take_launches().at(0).op->short_name(), "add");
  EXPECT_TRUE(fails_with<DataDependence>({"needs data"}, [&] { call_operator("mine::eager", x); }));
}

TEST(Library, APlugInThatFailsLeavesNothingBehindAndFailsAgain) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(fails_with<ValueError>({"faulty_plugin", "not a schema"},
                                       [] { load_library(RUSH_FAULTY_PLUGIN); }));
    EXPECT_EQ(find_operator("faulty::sound"), nullptr);
  }
}

}  // namespace
}  // namespace rush
