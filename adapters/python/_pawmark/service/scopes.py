"""For whom the current thread or task works, and what probes call."""

from __future__ import annotations

import atexit
from _contextvars import ContextVar
from _functools import partial  # type: ignore[import-not-found]
from types import SimpleNamespace

from _pawmark.service.outbox import PRESENCE, Outbox
from _pawmark.service.relay import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # A keeper's id or nothing, whether the work is lasting, and the test for which it began.
    Keeping = tuple[str, bool, str]
    # The scopes around and inside a keeper.
    Opening = tuple["Scope", "Scope"]

NO_KEEPING = "", False, ""
MAX_SCOPES = 4096
CALL = "call"


class Scope:
    __slots__ = ("keeper", "keeping", "lasting", "seen", "test")

    def __init__(self, test: str, keeping: Keeping) -> None:
        self.test, self.keeping = test, keeping
        # A keeper that runs a server or a consumer does not keep what that does for other tests.
        self.keeper, self.lasting, _ = keeping if test in ("", keeping[2]) else NO_KEEPING
        # The sites that wait to be sent.
        self.seen: set[str] = set()

    def fields(self) -> str:
        text = f'"test":{quoted(self.test)},' if self.test else ""
        text += f'"keeper":"{self.keeper}",' if self.keeper else ""
        return text + '"lasting":true,' if self.lasting else text


class State(bytearray):
    """A constant of each probed function. As a buffer it can be marshalled."""

    __slots__ = ("enter", "hit", "leave", "scope", "suspend", "travels")
    travels: Callable[[], None]

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """Pickled code goes on to work in a Python that has never heard of Pawmark."""
        self.travels()
        return type, ("Probes", (), idle())

    def set(self, members: dict[str, Any]) -> None:
        for name, member in members.items():
            setattr(self, name, member)

    vars().update(__hash__=object.__hash__, __eq__=object.__eq__, __repr__=object.__repr__)


def idle() -> dict[str, Any]:
    """Native code that takes the calls of probes, and does nothing."""
    scope = partial(SimpleNamespace, seen=())
    return {"scope": scope, "hit": callable, "enter": slice, "leave": type, "suspend": type}


class Tracker:
    def __init__(self, outbox: Outbox) -> None:
        self.outbox = outbox
        self.scopes: dict[tuple[str, Keeping], Scope] = {}
        self.variable = ContextVar("pawmark", default=Scope("", NO_KEEPING))
        self.scope: Callable[[], Scope] = self.variable.get
        # The functions that have run for more than one request.
        self.makers: set[str] = set()
        self.is_serving = False
        # By name: the keepers that store in it.
        self.keepers: dict[str, set[str]] = {}
        # By site: the names that it takes from other modules, each with its top packages.
        self.imports: dict[str, dict[str, list[str]]] = {}
        # The top packages with probes. That of a relative import has no name.
        self.packages = {"", "__main__"}
        outbox.sites[CALL] = '{"kind":"call"}'

        state = self.state = State()
        names = "scope", "hit", "enter", "leave", "suspend"
        state.set({name: getattr(self, name) for name in names})
        # Finalisers may run after this module has been emptied.
        atexit.register(state.set, idle())

    def move(self, test: str, keeping: Keeping) -> Scope:
        scope = self.scopes.get((test, keeping))
        if scope is None:
            if len(self.scopes) > MAX_SCOPES:
                self.scopes.clear()
            scope = self.scopes[test, keeping] = Scope(test, keeping)
        self.variable.set(scope)
        return scope

    def hit(self, site: str) -> None:
        """For a site that the current scope has not seen."""
        scope = self.scope()
        if scope.keeper or scope.lasting or not self.is_serving:
            self.makers.add(site)
        self.outbox.add(scope, site)
        if site in self.imports:
            self.inherit(scope, self.imports[site])

    def inherit(self, scope: Scope, imports: dict[str, list[str]]) -> None:
        """Reading what another file's keeper stored counts as calling it."""
        for name in imports.keys() & self.keepers.keys():
            if not self.packages.isdisjoint(imports[name]):
                for keeper in self.keepers[name] - scope.seen:
                    self.outbox.add(scope, keeper)

    def reach(self, site: str) -> None:
        if site not in self.scope().seen:
            self.hit(site)

    def enter(self, keeper: str, makers: tuple[str, ...] = ()) -> Opening | None:
        """Without a keeper, the work is lasting."""
        if makers and self.makers.isdisjoint(makers):
            return None
        outer = self.scope()
        owner = outer.test or outer.keeping[2]
        keeping = keeper or outer.keeper, outer.lasting or not keeper, owner
        return outer, self.move(outer.test, keeping)

    def leave(self, opening: Opening | None) -> None:
        if opening:
            self.move(self.scope().test, opening[0].keeping)

    def suspend(self, opening: Opening | None) -> None:
        """As `leave`, for a generator or a coroutine, which anyone may close."""
        if opening and self.scope().keeping == opening[1].keeping:
            self.leave(opening)

    def follow(self, test: str, is_present: bool) -> None:
        scope = self.scope()
        if test != scope.test:
            self.move(test, scope.keeping)
        if is_present:
            self.reach(PRESENCE)

    def keep(self, keeping: Keeping) -> Keeping:
        """Returns what held before."""
        scope = self.scope()
        if keeping != scope.keeping:
            self.move(scope.test, keeping)
        return scope.keeping
