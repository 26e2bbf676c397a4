#pragma once

namespace rush::distributed::detail {

/// What a `Work` asks. Any thread may.
class Progress {
 public:
  virtual ~Progress() = default;

  virtual bool is_completed() = 0;
  virtual void wait() = 0;
  virtual int source_rank() const { return -1; }
};

}  // namespace rush::distributed::detail
