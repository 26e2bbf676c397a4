#include <gtest/gtest.h>

#include <rushlight/rushlight.h>

#include "dispatch/tracer.h"
#include "support/errors.h"

namespace rush {
namespace {

using testing::fails_with;
using Names = std::vector<std::string>;

TEST(Schema, ParsesTypesDefaultsAndAliases) {
  const Schema schema = Schema::parse(
      "demo::f.x(Tensor(a!) self, Tensor?[] items, int[2] step=1, *, float? eps=1e-5, "
      "str mode='max') -> (Tensor(a!) same, int)");
  EXPECT_EQ(schema.name, "demo::f");
  EXPECT_EQ(schema.overload, "x");
  EXPECT_TRUE(schema.arguments[0].is_written);
  EXPECT_EQ(schema.returns[0].alias_set, schema.arguments[0].alias_set);
  EXPECT_EQ(describe(schema.arguments[1].type), "Tensor?[]");
  EXPECT_EQ(describe(*schema.arguments[2].default_value), "[1, 1]");
  EXPECT_FALSE(schema.arguments[2].keyword_only);
  EXPECT_TRUE(schema.arguments[3].keyword_only);
  EXPECT_EQ(schema.arguments[3].default_value->to_double(), 1e-5);
  EXPECT_EQ(schema.arguments[4].default_value->to_string(), "max");
}

TEST(Schema, EveryTruncationIsAnError) {
  const std::string text = "aten::f(Tensor(a) self, int[] d=[0, 1], str s=\"x\") -> (Tensor, int)";
  for (size_t length = 0; length < text.size(); ++length) {
    EXPECT_THROW(Schema::parse(text.substr(0, length)), ValueError) << length;
  }
}

TEST(Registry, FindsEveryOperatorByItsSchema) {
  ASSERT_FALSE(all_operators().empty());
  for (const Operator* op : all_operators()) {
    const Schema& schema = op->schema();
    EXPECT_EQ(find_operator(schema.name + (schema.overload.empty() ? "" : ".") + schema.overload),
              op);
  }
  EXPECT_EQ(find_operator("aten::no_such_operator"), nullptr);
}

TEST(Registry, EveryPrimitiveHasACpuKernel) {
  for (const Operator* op : all_operators()) {
    if (op->run_composite != nullptr) continue;
    EXPECT_TRUE(op->kernels == nullptr || op->kernels->find(kCPU) != nullptr) << op->full_name();
  }
}

TEST(BoxedCall, FillsDefaultsAndWrapsNumbers) {
  const Operator& add = get_operator("aten::add.Tensor");
  const Tensor sum(add.call({ones({2}, kInt), 2})[0].to_tensor());
  EXPECT_EQ(sum.dtype(), kInt);
  EXPECT_TRUE(sum.equal(full({2}, 3, kInt)));
  EXPECT_TRUE(fails_with<TypeError>({"add: ", "'other' is missing"}, [&] { add.call({sum}); }));
  EXPECT_TRUE(fails_with<TypeError>({"'other'", "a string"}, [&] { add.call({sum, "one"}); }));
}

TEST(Errors, NameTheOperatorThatWasCalled) {
  try {
    linear(ones({2, 3}), ones({4, 5}));
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("linear: ")) << error.what();
  }
  EXPECT_TRUE(fails_with({"one device"}, [] { ones({2}) + ones({2}, kMeta); }));
  EXPECT_TRUE(fails_with({"vulkan"}, [] { ones({2}, Device(kVulkan, 99)); }));
}

Names seen;

template <Layer kLayer>
Stack note_call(const Operator& op, Stack& arguments) {
  seen.push_back(std::to_string(static_cast<int>(kLayer)) + std::string(op.short_name()));
  return op.call_below(kLayer, arguments);
}

TEST(Layers, SeeACallInOrderWhetherTheThreadOrATensorAsks) {
  set_layer_handler(Layer::Autocast, note_call<Layer::Autocast>);
  set_layer_handler(Layer::Autograd, note_call<Layer::Autograd>);
  const Tensor plain = ones({2});
  const Tensor marked = ones({2});
  marked.impl().layers = bit_of(Layer::Autograd);
  const auto calls_of = [](const Tensor& tensor) {
    seen.clear();
    EXPECT_EQ(*neg(tensor).data_ptr<float>(), -1);
    return seen;
  };

  EXPECT_EQ(calls_of(plain), Names{});
  EXPECT_EQ(calls_of(marked), Names{"3neg"});
  const LayerGuard autocast(Layer::Autocast, true);
  EXPECT_EQ(calls_of(marked), (Names{"2neg", "3neg"}));
  const LayerGuard no_autograd(Layer::Autograd, false);
  EXPECT_EQ(calls_of(marked), Names{"2neg"});
}

TEST(Tracer, RecordsKernelsAndNothingElse) {
  const Tensor input = empty({2, 3}, kMeta);
  Tracer tracer(kCPU);
  const Tensor result = input.t().unsqueeze(0).exp().add_(arange(2));
  EXPECT_TRUE(result.is_meta());
  result.squeeze_(0);

  const std::vector<Launch> launches = tracer.take_launches();
  ASSERT_EQ(launches.size(), 3U);
  EXPECT_EQ(launches[0].op->short_name(), "exp");
  EXPECT_TRUE(launches[0].arguments[0].to_tensor().is_alias_of(input));
  EXPECT_EQ(launches[2].op->short_name(), "add");
  EXPECT_TRUE(launches[2].outputs[0].is_alias_of(result));
  EXPECT_EQ(launches[2].outputs[0].dim(), 3);
  EXPECT_THROW(result.sum().item(), DataDependence);
}

}  // namespace
}  // namespace rush
