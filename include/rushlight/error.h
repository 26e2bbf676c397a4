#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace rush {

/// The base of all that Rushlight throws. The subclasses are named after Python's.
class Error : public std::exception {
 public:
  explicit Error(std::string message);
  ~Error() override;

  const char* what() const noexcept override { return text_.c_str(); }
  /// libtorch's names for the same text.
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return text_; }

  /// Puts "context: " before the message, as the error unwinds.
  void add_context(std::string_view context);
  /// Names the operator that failed. It replaces an earlier name, so that the message speaks of
  /// the operator that the user called rather than of its parts.
  void set_operator(std::string_view name);

 private:
  std::string text_;
  size_t operator_prefix_ = 0;
};

class ValueError : public Error {
 public:
  using Error::Error;
};

class TypeError : public Error {
 public:
  using Error::Error;
};

class IndexError : public Error {
 public:
  using Error::Error;
};

class NotImplementedError : public Error {
 public:
  using Error::Error;
};

/// A matrix is singular, or otherwise unfit for the factorisation that was asked for.
class LinAlgError : public Error {
 public:
  using Error::Error;
};

class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

/// A file is missing, unreadable, damaged or of the wrong kind.
class FileError : public Error {
 public:
  using Error::Error;
};

using WarningHandler = void (*)(const std::string& message);

/// Returns the handler that it replaces. Without one (the default), warnings are dropped: the
/// library never prints.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace rush
