// Finds operators by name: the built-in ones, and those that users define.

#include <algorithm>
#include <map>
#include <mutex>

#include "core/check.h"
#include "core/text.h"
#include "dispatch/operator.h"

namespace rush {
namespace {

struct UserOperators {
  std::mutex mutex;
  std::map<std::string_view, const Operator*> by_name;
};

// Never destroyed, since a plug-in's static objects may unregister at any point of the exit.
UserOperators& user_operators() {
  static auto* const operators = new UserOperators;
  return *operators;
}

const Operator* find_built_in(std::string_view full_name) {
  const ArrayRef<const Operator*> operators = all_operators();
  const auto* found = std::lower_bound(
      operators.begin(), operators.end(), full_name,
      [](const Operator* op, std::string_view name) { return op->full_name() < name; });
  return found != operators.end() && (*found)->full_name() == full_name ? *found : nullptr;
}

}  // namespace

void register_operator(const Operator& op) {
  UserOperators& users = user_operators();
  const std::lock_guard lock(users.mutex);
  const bool is_new =
      find_built_in(op.full_name()) == nullptr && users.by_name.emplace(op.full_name(), &op).second;
  check(is_new, "the operator {} is already defined. Choose another name or overload.",
        quoted(op.full_name()));
}

void unregister_operator(const Operator& op) {
  UserOperators& users = user_operators();
  const std::lock_guard lock(users.mutex);
  std::erase_if(users.by_name, [&](const auto& entry) { return entry.second == &op; });
}

std::vector<const Operator*> registered_operators() {
  UserOperators& users = user_operators();
  const std::lock_guard lock(users.mutex);
  std::vector<const Operator*> operators;
  operators.reserve(users.by_name.size());
  for (const auto& [name, op] : users.by_name) operators.push_back(op);
  return operators;
}

const Operator* find_operator(std::string_view full_name) {
  if (const Operator* op = find_built_in(full_name)) return op;
  UserOperators& users = user_operators();
  const std::lock_guard lock(users.mutex);
  const auto found = users.by_name.find(full_name);
  return found == users.by_name.end() ? nullptr : found->second;
}

const Operator& get_operator(std::string_view full_name) {
  const Operator* op = find_operator(full_name);
  if (op == nullptr) fail<NotImplementedError>("there is no operator {}", quoted(full_name));
  return *op;
}

}  // namespace rush
