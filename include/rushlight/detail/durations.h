#pragma once

// `std::chrono`'s durations and clocks. All of <chrono> also brings calendars, streams and
// formatting, which take as long to compile as a fifth of our own headers.

#if __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif
