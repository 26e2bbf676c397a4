#pragma once

#include <cstddef>

namespace rush::os {

/// Fresh pages, huge ones where they fit, or null. Unlike `malloc`'s, they leave the process when
/// they are freed.
void* allocate_pages(size_t bytes);
void free_pages(void* data, size_t bytes);

}  // namespace rush::os
