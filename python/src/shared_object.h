#pragma once

#include <memory>

#include "lock.h"

namespace rush::python {

/// A Python object that the library keeps. It may be copied and destroyed on any thread, with or
/// without the interpreter's lock, and after the interpreter has ended.
class SharedObject {
 public:
  explicit SharedObject(nb::object object) : object_(object.release().ptr(), release) {}

  /// For use under the lock.
  nb::handle get() const { return object_.get(); }

  /// Calls it, under the lock.
  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) const {
    return call_python(get(), nb::make_tuple(std::forward<Arguments>(arguments)...));
  }

 private:
  static void release(PyObject* object) {
    if (Py_IsInitialized() == 0) return;
    const Locked locked;
    Py_DECREF(object);
  }

  std::shared_ptr<PyObject> object_;
};

}  // namespace rush::python
