"""NVIDIA GPUs, under the names of `torch.cuda`. A device of None is the current one."""

import contextlib
from collections.abc import Iterator

from . import _C
from ._C import Event, GreenContext, OutOfMemoryError, Stream

__all__ = [
    "Event",
    "ExternalStream",
    "GreenContext",
    "OutOfMemoryError",
    "Stream",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "initial_seed",
    "is_available",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream",
    "synchronize",
]

_Device = _C.device | str | int | None


def is_available() -> bool:
    return device_count() > 0


def device_count() -> int:
    return _C.cuda_device_count()


def current_device() -> int:
    return _C.cuda_device_index(None)


def set_device(device: _Device) -> None:
    _C.cuda_set_device(device)


@contextlib.contextmanager
def device(device: _Device) -> Iterator[None]:
    """Makes a device the current one within a `with` block."""
    outer = current_device()
    set_device(device)
    try:
        yield
    finally:
        set_device(outer)


def synchronize(device: _Device = None) -> None:
    """Waits for the device, and raises the error that a kernel found in its data, if any."""
    _C.cuda_synchronize(device)


def get_device_properties(device: _Device = None) -> _C.DeviceProperties:
    return _C.cuda_device_properties(device)


def get_device_name(device: _Device = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: _Device = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def current_stream(device: _Device = None) -> Stream:
    return _C.cuda_current_stream(device)


def default_stream(device: _Device = None) -> Stream:
    return _C.cuda_external_stream(0, device)


def ExternalStream(stream_ptr: int, device: _Device = None) -> Stream:
    """Another library's `cudaStream_t`, which must outlive the tensors that are made on it."""
    return _C.cuda_external_stream(stream_ptr, device)


def set_stream(stream: Stream) -> None:
    """Makes a stream and its device the current ones."""
    set_device(stream.device)
    _C.cuda_set_stream(stream)


@contextlib.contextmanager
def stream(stream: Stream | None) -> Iterator[None]:
    """Makes a stream and its device the current ones within a `with` block."""
    if stream is None:
        yield
        return
    with device(stream.device):
        outer = current_stream()
        _C.cuda_set_stream(stream)
        try:
            yield
        finally:
            _C.cuda_set_stream(outer)


def manual_seed(seed: int) -> None:
    if is_available():
        _C.cuda_default_generator(None).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    _C.cuda_manual_seed_all(_C.Generator().manual_seed(seed).initial_seed())


def initial_seed() -> int:
    return _C.cuda_default_generator(None).initial_seed()


def get_rng_state(device: _Device = None) -> _C.Tensor:
    return _C.cuda_default_generator(device).get_state()


def set_rng_state(new_state: _C.Tensor, device: _Device = None) -> None:
    _C.cuda_default_generator(device).set_state(new_state)


def empty_cache() -> None:
    """Gives back the memory that freed tensors left in the allocator's cache."""
    _C.cuda_empty_cache()


def mem_get_info(device: _Device = None) -> tuple[int, int]:
    """The bytes that no process has taken, and all those of the device."""
    return _C.cuda_mem_get_info(device)


def memory_stats(device: _Device = None) -> dict[str, int]:
    return _C.cuda_memory_stats(device)


def memory_allocated(device: _Device = None) -> int:
    return memory_stats(device)["allocated_bytes.all.current"]


def max_memory_allocated(device: _Device = None) -> int:
    return memory_stats(device)["allocated_bytes.all.peak"]


def memory_reserved(device: _Device = None) -> int:
    return memory_stats(device)["reserved_bytes.all.current"]


def max_memory_reserved(device: _Device = None) -> int:
    return memory_stats(device)["reserved_bytes.all.peak"]


def reset_peak_memory_stats(device: _Device = None) -> None:
    _C.cuda_reset_peaks(device)
