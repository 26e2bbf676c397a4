#include "backends/vulkan/primitives/order.h"

#include "backends/vulkan/runtime/dispatch.h"

namespace rush::vulkan_backend {

Order order_of(const View& lines, bool descending) {
  // Within these, each element is compared with all others.
  constexpr int64_t kFirstRunLength = 32;
  const int64_t length = lines.size(-1);
  Order order{lines};
  for (int64_t run = kFirstRunLength; run == kFirstRunLength || run / 2 < length; run *= 2) {
    const Order next{View::temporary(lines.sizes, kLong), View::temporary(lines.sizes, kInt)};
    const int32_t parameters[] = {to_int(run), descending && run == kFirstRunLength ? -1 : 0};
    Dispatch("sort", Arithmetic::Int64)
        .reads(order.keys, 1)
        .reads(order.origins, 1)
        .writes(next.origins, 1)
        .writes(next.keys, 1)
        .with(parameters)
        .run(length);
    order = next;
  }
  return order;
}

void bisect(const View& lines, const View& values, bool counts_equal, const View& places) {
  Dispatch("bisect", Arithmetic::Int64)
      .reads(lines, 1)
      .reads(values)
      .writes(places)
      .chooses({counts_equal})
      .run();
}

View places_among(const View& lines, const View& values, bool counts_equal) {
  const View places = View::temporary(values.sizes, kLong);
  bisect(lines, values, counts_equal, places);
  return places;
}

}  // namespace rush::vulkan_backend
