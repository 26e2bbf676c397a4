"""What the settings that serve as context managers and decorators have in common."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Mode:
    """A setting that holds in a `with` block, or during each call of a function it decorates."""

    def __init__(self) -> None:
        self._outer: list[Any] = []

    def _enter(self) -> Any:
        """Makes the setting, and returns what `_leave` needs to undo it."""
        raise NotImplementedError

    def _leave(self, outer: Any) -> None:
        raise NotImplementedError

    def __enter__(self) -> None:
        self._outer.append(self._enter())

    def __exit__(self, *exception: object) -> None:
        self._leave(self._outer.pop())

    @contextlib.contextmanager
    def _in_force(self) -> Iterator[None]:
        """Unlike `with self`, it may be used by several threads at once."""
        outer = self._enter()
        try:
            yield
        finally:
            self._leave(outer)

    def __call__(self, function: _Function) -> _Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self._in_force():
                return function(*args, **kwargs)

        def iterate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._resuming(function(*args, **kwargs)))

        wrapper = iterate if inspect.isgeneratorfunction(function) else call
        return cast(_Function, functools.update_wrapper(wrapper, function))

    def _resuming(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The setting holds while `generator` runs, but not while it waits."""
        resume: Callable[[Any], Any] = generator.send
        message: Any = None
        while True:
            try:
                with self._in_force():
                    item = resume(message)
            except StopIteration as end:
                return end.value
            try:
                resume, message = generator.send, (yield item)
            except BaseException as error:
                resume, message = generator.throw, error


class LastingMode(Mode):
    """A mode that is set as soon as it is made, so that it also serves as a plain call."""

    def __init__(self) -> None:
        super().__init__()
        self._before = [self._enter()]

    def __enter__(self) -> None:
        outer = self._enter()
        self._outer.append(self._before.pop() if self._before else outer)

    def __call__(self, function: _Function) -> _Function:
        if self._before:
            self._leave(self._before.pop())
        return super().__call__(function)
