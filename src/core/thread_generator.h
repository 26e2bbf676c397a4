#pragma once

#include <rushlight/generator.h>

namespace rush {

/// While it lives, `generator` is this thread's default generator.
class ThreadGenerator {
 public:
  explicit ThreadGenerator(const Generator& generator);
  ThreadGenerator(const ThreadGenerator&) = delete;
  ThreadGenerator& operator=(const ThreadGenerator&) = delete;
  ~ThreadGenerator();

 private:
  Generator generator_;
  const Generator* previous_;
};

}  // namespace rush
