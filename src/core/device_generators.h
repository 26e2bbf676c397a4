#pragma once

#include <rushlight/device.h>
#include <rushlight/generator.h>

namespace rush {

/// A generator for the random operators of `device`, and of the others of its type.
Generator make_generator(Device device, uint64_t seed);
Device device_of(const Generator& generator);

/// The one that those operators use when they are given none.
Generator default_generator(Device device);

/// Seeds the default generator of each device of this type. It does not load the back end.
void seed_all_devices(DeviceType type, uint64_t seed);

}  // namespace rush
