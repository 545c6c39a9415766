"""Lets a wrapper pass an exception on without a frame of its own, where `raise` cannot."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from _pawmark.modules import hidden

# How many frames a call of such a function takes.
FRAMES = 1 if sys.version_info >= (3, 11) else 2


def without_frame(function: Callable[..., Any]) -> Any:
    """`function` must take its own frame off the traceback before it raises again.

    Before Python 3.11 that has no effect. There the result is a class, whose `__new__` calls the
    function, and after an error returns an instance whose `__init__` is native code that raises it.
    """
    if FRAMES == 1:
        return function

    @hidden
    def call(cls: type, /, *arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except BaseException as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code in (call.__code__, function.__code__):
                frames = frames.tb_next
            members = {"__init__": staticmethod(thrower(error.with_traceback(frames)))}
            return object.__new__(type("Failure", (cls,), members))

    return type(function.__name__, (), {"__module__": function.__module__, "__new__": call})


def thrower(error: BaseException) -> Callable[..., Any]:
    """`format` takes any arguments, and a generator that has ended throws without a frame."""
    ended = (None for _ in ())
    ended.close()
    throw = staticmethod(partial(ended.throw, error))
    return partial("{!s}".format, type("Thrower", (), {"__str__": throw})())
