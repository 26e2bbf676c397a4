"""Finds the step of a backward pass that fails, or that first gives a NaN."""

from .. import _C
from .._mode import LastingMode, Mode

__all__ = ["detect_anomaly", "set_detect_anomaly"]


class detect_anomaly(Mode):
    """Errors of a backward pass name their forward call; with `check_nan`, a NaN is one."""

    def __init__(self, check_nan: bool = True) -> None:
        super().__init__()
        self._setting = (True, check_nan)

    def _enter(self) -> tuple[bool, bool]:
        outer = _C.is_anomaly_enabled(), _C.is_anomaly_check_nan_enabled()
        _C.set_anomaly_enabled(*self._setting)
        return outer

    def _leave(self, outer: tuple[bool, bool]) -> None:
        _C.set_anomaly_enabled(*outer)


class set_detect_anomaly(detect_anomaly, LastingMode):
    """Turns `detect_anomaly` on or off: for good, or as a context manager."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._setting = (mode, check_nan)
        LastingMode.__init__(self)
