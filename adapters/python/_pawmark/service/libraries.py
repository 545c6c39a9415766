"""Follows OpenTelemetry's context and threads, once the service itself has loaded their modules."""

from __future__ import annotations

import sys

from _pawmark.modules import attribute
from _pawmark.service.events import calls_out
from _pawmark.service.scopes import NO_KEEPING, Tracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from _pawmark.service.scopes import Keeping

BAGGAGE_KEY = "pawmark.test"


def followers(tracker: Tracker) -> dict[str, Callable[[Any], None]]:
    """By the name of a module."""
    telemetry, threads = Telemetry(tracker), Threads(tracker)
    return {
        "opentelemetry.context.contextvars_context": telemetry.follow_context,
        "opentelemetry.baggage": telemetry.follow_baggage,
        "opentelemetry.baggage.propagation": telemetry.follow_propagator,
        "threading": threads.follow_threads,
        "concurrent.futures.thread": threads.follow_pools,
    }


def replacing(owner: Any, name: str) -> Callable[[Any], None]:
    def replace(wrapper: Any) -> None:
        original = getattr(owner, name)
        for field in "__module__", "__name__", "__qualname__", "__doc__":
            setattr(wrapper, field, getattr(original, field))
        setattr(owner, name, wrapper)

    return replace


class Telemetry:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.get_baggage: Callable[[str, Any], object] = lambda *_: None
        self.has_met_test = False

    def follow_baggage(self, module: Any) -> None:
        self.get_baggage = module.get_baggage

    def follow_context(self, module: Any) -> None:
        kind, switch = module.ContextVarsRuntimeContext, self.switch
        attach, detach = kind.attach, kind.detach

        @replacing(kind, "attach")
        def attached(self: Any, context: Any) -> Any:
            token = attach(self, context)
            switch(context, True)
            return token

        @replacing(kind, "detach")
        def detached(self: Any, token: Any) -> None:
            detach(self, token)
            switch(self.get_current(), False)

    def switch(self, context: Any, is_new: bool) -> None:
        test = self.get_baggage(BAGGAGE_KEY, context) if isinstance(context, dict) else None
        if test and not self.has_met_test:
            self.has_met_test = self.tracker.is_serving = True
            self.tracker.outbox.tell('"baggage"')
        is_present = is_new and bool(test or not self.is_export(context))
        self.tracker.follow(str(test or ""), is_present)

    def is_export(self, context: Any) -> bool:
        module = sys.modules.get("opentelemetry.context")
        key = attribute(module, "_SUPPRESS_INSTRUMENTATION_KEY")
        return isinstance(context, dict) and bool(context.get(key))

    def follow_propagator(self, module: Any) -> None:
        """It sees the calls that native code makes, as with gRPC."""
        kind, tracker = module.W3CBaggagePropagator, self.tracker
        inject = kind.inject

        @replacing(kind, "inject")
        def injected(*arguments: Any, **options: Any) -> Any:
            calls_out(tracker)
            return inject(*arguments, **options)


class Threads:
    """What a keeper hands to a thread stays beneath it. Only OpenTelemetry carries the test."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def carrying(self, keeping: Keeping, work: Callable[..., Any]) -> Callable[..., Any]:
        def carried(*arguments: Any, **options: Any) -> Any:
            outer = self.tracker.keep(keeping)
            try:
                return work(*arguments, **options)
            finally:
                self.tracker.keep(outer)

        return carried

    def follow_threads(self, module: Any) -> None:
        start = module.Thread.start

        @replacing(module.Thread, "start")
        def started(thread: Any) -> Any:
            scope = self.tracker.scope()
            if (scope.keeper or scope.lasting) and "run" not in vars(thread):
                carried = self.carrying(scope.keeping, thread.run)
                vars(thread)["run"] = lambda: vars(thread).pop("run", None) and carried()
            return start(thread)

    def follow_pools(self, module: Any) -> None:
        submit = module.ThreadPoolExecutor.submit

        @replacing(module.ThreadPoolExecutor, "submit")
        def submitted(pool: Any, work: Any, /, *arguments: Any, **options: Any) -> Any:
            # The threads that it starts go on to work for others.
            keeping = self.tracker.keep(NO_KEEPING)
            try:
                # A pool of interpreters pickles its work.
                if keeping != NO_KEEPING and "Interpreter" not in type(pool).__name__:
                    work = self.carrying(keeping, work)
                return submit(pool, work, *arguments, **options)
            finally:
                self.tracker.keep(keeping)
