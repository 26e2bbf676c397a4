#include <rushlight/ordered_dict.h>

#include "core/check.h"
#include "core/text.h"

namespace rush::detail {

void throw_key_error(std::string_view description, std::string_view key, bool exists) {
  fail("{} {} is {} defined", description, rush::quoted(key), exists ? "already" : "not");
}

}  // namespace rush::detail
