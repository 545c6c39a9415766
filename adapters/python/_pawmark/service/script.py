"""Runs the script of `python app.py` with probes.

No loader sees that file. But Python announces it to audit hooks, and takes an error from one as it
would take the script's own.
"""

from __future__ import annotations

import sys
from importlib.machinery import SourceFileLoader

from _pawmark.modules import hidden

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType


def hide_frames_around(code: CodeType) -> None:
    show = sys.excepthook

    def excepthook(
        kind: type[BaseException], error: BaseException, frames: TracebackType | None
    ) -> None:
        sys.excepthook = show
        while frames and frames.tb_frame.f_code is not code:
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)
        if kind is KeyboardInterrupt:
            end_by_interrupt()

    sys.excepthook = excepthook


def end_by_interrupt() -> None:
    """Python ends by the signal if the last source text that it ran ended by this error."""
    try:
        exec("raise KeyboardInterrupt", {})
    except KeyboardInterrupt:
        return


@hidden
def run(path: str, code: CodeType) -> None:
    """Never returns."""
    namespace = vars(sys.modules["__main__"])
    namespace.update(__loader__=SourceFileLoader("__main__", path), __file__=path)
    if sys.version_info < (3, 15):
        namespace["__cached__"] = None
    try:
        exec(code, namespace)
    except SystemExit:
        raise
    except BaseException:
        hide_frames_around(code)
        raise
    finally:
        for stream in sys.stderr, sys.stdout:
            try:
                stream.flush()
            except Exception:
                continue
    raise SystemExit
