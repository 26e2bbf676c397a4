#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dispatch/user_kernels.h"

namespace rush {

/// Whether a name ("rush::_packed_linear") is in a namespace that only our own graphs use. Such
/// operators trust their arguments.
bool is_internal(std::string_view qualified_name);

/// What a `Library`, of C++ or Python, has defined and registered. It undoes that when it goes.
class Registrations {
 public:
  explicit Registrations(std::string_view name_space);
  Registrations(const Registrations&) = delete;
  Registrations& operator=(const Registrations&) = delete;
  ~Registrations();

  /// Schemas and names may leave the namespace out.
  const Operator& define(std::string_view schema);
  const Operator& find(std::string_view name) const;
  void add_kernel(const Operator& op, UserKernel kernel);

 private:
  std::string qualified(std::string_view name) const;

  std::string name_space_;
  std::vector<const Operator*> definitions_;
  std::vector<std::pair<const Operator*, std::shared_ptr<const UserKernel>>> kernels_;
};

}  // namespace rush
