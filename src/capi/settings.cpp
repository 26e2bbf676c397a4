#include <atomic>

#include <rushlight/library.h>

#include "capi/boundary.h"
#include "core/limit_checks.h"

using namespace rush::capi;

const char* rush_version() { return RUSH_VERSION; }

void rush_set_warning_handler(void (*handler)(const char*)) {
  static std::atomic<void (*)(const char*)> current;
  current = handler;
  rush::set_warning_handler([](const std::string& message) {
    if (const auto call = current.load()) call(message.c_str());
  });
}

RushStatus rush_get_limit(const char* name, int64_t* value) {
  return status_of([&] {
    required(value, "value") = rush::get_limit(rush::limit_named(required_text(name, "name")));
  });
}

RushStatus rush_set_limit(const char* name, int64_t value) {
  return status_of([&] { rush::set_limit(rush::limit_named(required_text(name, "name")), value); });
}

RushStatus rush_load_plugin(const char* path) {
  return status_of([&] { rush::load_library(required_text(path, "path")); });
}
