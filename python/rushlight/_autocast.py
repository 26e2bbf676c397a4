"""Mixed precision."""

from typing import Any

from . import _C
from ._mode import Mode


class autocast(Mode):
    """Runs products and convolutions in a half type, and what needs range in float32.

    The default `dtype` is bfloat16 on the CPU. `cache_enabled` makes no difference.
    """

    def __init__(
        self,
        device_type: str,
        dtype: _C.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        super().__init__()
        self._device = device_type
        self._setting = (enabled, _C.get_autocast_dtype(device_type) if dtype is None else dtype)

    def _enter(self) -> Any:
        outer = _C.is_autocast_enabled(self._device), _C.get_autocast_dtype(self._device)
        self._leave(self._setting)
        return outer

    def _leave(self, outer: Any) -> None:
        enabled, dtype = outer
        _C.set_autocast_dtype(self._device, dtype)
        _C.set_autocast_enabled(self._device, bool(enabled))
