"""GPUs of any maker, through Vulkan. A device is None (the current one), an index or a name."""

from . import _C

_Device = int | str | _C.device | None


def is_available() -> bool:
    return device_count() > 0


def device_count() -> int:
    """Discrete GPUs come first, and drivers that run on the CPU last."""
    return _C.vulkan_device_count()


def current_device() -> int:
    return _C.vulkan_device_index(None)


def set_device(device: _Device) -> None:
    """For this thread."""
    _C.vulkan_set_device(device)


def get_device_properties(device: _Device = None) -> _C.VulkanProperties:
    return _C.vulkan_device_properties(device)


def synchronize(device: _Device = None) -> None:
    """Waits for the device, and raises the error that a kernel found in its data, if any."""
    _C.vulkan_synchronize(device)


def manual_seed(seed: int) -> None:
    """Seeds the default generator of every device."""
    _C.vulkan_manual_seed(seed % 2**64)


def memory_stats(device: _Device = None) -> dict[str, int]:
    """The bytes that are `allocated` and `reserved`, and the peak of each."""
    return _C.vulkan_memory_stats(device)


def reset_peak_memory_stats(device: _Device = None) -> None:
    _C.vulkan_reset_peaks(device)


def empty_cache() -> None:
    _C.vulkan_empty_cache()


def counters(device: _Device = None) -> dict[str, int]:
    """The submissions, dispatches, barriers, pipelines and memory allocations so far."""
    return _C.vulkan_counters(device)


def allow_cpu_fallback(is_allowed: bool) -> None:
    """Lets calls that the device has no kernel for run on the CPU. By default they are errors."""
    _C.vulkan_allow_cpu_fallback(is_allowed)


def is_cpu_fallback_allowed() -> bool:
    return _C.vulkan_is_cpu_fallback_allowed()
