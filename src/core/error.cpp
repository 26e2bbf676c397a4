#include <rushlight/error.h>

#include <atomic>
#include <utility>

#include "core/check.h"

namespace rush {
namespace {

std::atomic<WarningHandler> warning_handler{nullptr};

}  // namespace

Error::Error(std::string message) : text_(std::move(message)) {}
Error::~Error() = default;

void Error::add_context(std::string_view context) {
  text_.insert(0, ": ").insert(0, context);
  operator_prefix_ = 0;
}

void Error::set_operator(std::string_view name) {
  text_.erase(0, operator_prefix_);
  add_context(name);
  operator_prefix_ = name.size() + 2;
}

WarningHandler set_warning_handler(WarningHandler handler) {
  return warning_handler.exchange(handler);
}

void warn(const std::string& message) {
  if (const WarningHandler handler = warning_handler.load()) handler(message);
}

}  // namespace rush
