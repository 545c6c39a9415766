"""What probes write to, and how that is reported.

A probe runs no Python code of ours, so debuggers, coverage tools and tracebacks meet none.
"""

from __future__ import annotations

import _thread
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any

from _pawmark.channel import Channel

# The probes that ran, as keys. The first key names the owner, and makes each unequal to all others.
Hits = dict[Any, None]

TAG_DIGITS = 8
SCOPES_WITH_HITS = ("test:", "fixture:", "module:", "runner")


class State(bytearray):
    """A constant of each probed function. As a buffer it can be marshalled."""

    __slots__ = ("address", "entered", "lasting", "stack", "test", "tokens", "travels", "young")

    def __init__(self, travels: Callable[[], None]) -> None:
        # One entry for each open scope and keeper. Probes write to the first, the innermost.
        self.stack: list[Hits] = [{0: None}]
        self.test: Hits | None = None
        # By keeper: a class whose objects keep it on the stack while they live.
        self.tokens: dict[str, type] = {}
        self.entered: Hits = {}
        # By address: whether the running test made this object, outside any keeper.
        self.young: dict[int, bool] = {}
        # The functions that have run for something other than a test.
        self.lasting: Hits = {}
        # Unlike `id`, it calls no audit hook.
        self.address = object.__hash__
        self.travels = travels

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """Pickled code goes on to work in a Python that has never heard of Pawmark."""
        self.travels()
        idle: dict[str, Any] = {"stack": [{}], "test": None, "address": id}
        idle.update(entered={}, young={}, lasting={}, tokens=defaultdict(partial(type, 0)))
        return type, ("Probes", (), idle)

    vars().update(__hash__=object.__hash__, __eq__=object.__eq__, __repr__=object.__repr__)


class Messenger(Hits):
    """Reports each probe at once, for a forked child, which may end without notice."""

    def __init__(self, channel: Channel) -> None:
        super().__init__({0: None})
        self.send = channel.send

    def __setitem__(self, probe: str, _: None = None) -> None:
        if probe not in self:
            super().__setitem__(probe, None)
            self.send("ran", probe)

    vars().update(setdefault=__setitem__)


class Probes:
    def __init__(self, channel: Channel) -> None:
        self.channel, self.state = channel, State(self.code_travels)
        self.stack = self.state.stack
        # By tag.
        self.files: dict[str, str] = {}
        self.scopes: dict[str, list[Hits]] = defaultdict(list)
        self.keepers: dict[str, Hits] = {}
        # By keeper: how many of its keys need not be sent.
        self.sent: dict[str, int] = {}
        # The functions that change a global for a while.
        self.spoilers: set[str] = set()
        self.numbers = itertools.count(1)
        channel.on_enter, channel.on_leave = self.enter, self.leave
        os.register_at_fork(after_in_child=self.forked)

    def add_keeper(self, keeper: str) -> None:
        if keeper not in self.keepers:
            hits = self.keepers[keeper] = {keeper: None}
            self.sent[keeper] = 1
            members = {
                "__slots__": (),
                "__init__": staticmethod(partial(self.stack.insert, 0, hits)),
                "__del__": staticmethod(partial(self.stack.remove, hits)),
                # A copy must not close the keeper a second time.
                "__reduce__": lambda _: (int, ()),
            }
            self.state.tokens[keeper] = type("Keeper", (), members)

    @property
    def keeper(self) -> str:
        """The innermost open one, or nothing."""
        name = next(iter(self.state.stack[0].copy() if _thread._count() else self.state.stack[0]))
        return name if isinstance(name, str) else ""

    def enter(self, scope: str) -> None:
        if not scope.startswith(SCOPES_WITH_HITS) or self.channel.is_fork:
            return
        hits: Hits = {next(self.numbers): None}
        self.scopes[scope].append(hits)
        self.stack.insert(0, hits)
        if scope.startswith("test:"):
            self.state.test = hits
            self.state.young.clear()
            if _thread._count():
                self.add_running_threads(hits)

    def leave(self, scope: str) -> None:
        entered = self.scopes.get(scope)
        if not entered or self.channel.is_fork:
            return
        hits = entered.pop()
        if not entered:
            del self.scopes[scope]
        self.stack.remove(hits)
        if hits is self.state.test:
            self.state.test = None
        if len(hits) > 1:
            self.channel.note_plain("ran", *list(hits)[1:])
        if self.state.entered:
            self.report_keepers()

    def may_have_spoiled(self) -> bool:
        """Whether the running test may have left a global changed, if it ended early."""
        return not self.channel.is_fork and not self.spoilers.isdisjoint(self.state.test or ())

    def report_keepers(self) -> None:
        entered = self.state.entered
        for keeper in list(entered):
            hits = self.keepers[keeper]
            if hits not in self.stack:
                entered.pop(keeper, None)
            if len(hits) > self.sent[keeper]:
                news = list(hits)[self.sent[keeper] :]
                self.sent[keeper] += len(news)
                self.channel.note_plain("beneath", keeper, *news)

    def report_the_rest(self) -> None:
        """What ran in no scope, such as pytest's hooks, counts for every test."""
        with self.channel.within("runner"):
            self.stack[0].update(dict.fromkeys(list(self.stack[-1])[1:]))
            self.state.entered.update(dict.fromkeys(self.keepers))

    def add_running_threads(self, hits: Hits) -> None:
        """A loop that an earlier test started passes no probe again."""
        frame: FrameType | None
        for thread, frame in sys._current_frames().items():
            while frame and thread != _thread.get_ident():
                constants = frame.f_code.co_consts
                if any(constant is self.state for constant in constants):
                    texts = [
                        it for it in constants if type(it) is str and it[TAG_DIGITS:].isdigit()
                    ]
                    hits.update({it: None for it in texts if it[:TAG_DIGITS] in self.files})
                frame = frame.f_back

    def code_travels(self) -> None:
        """Code that is pickled runs where no probe is heard."""
        if self.channel.is_news("pickled code"):
            for path in self.files.values():
                self.channel.note("read", path)

    def forked(self) -> None:
        self.state.stack = [Messenger(self.channel)]

    def take_over(self) -> None:
        """For a forked child that will run a whole test, and report as its parent does."""
        self.state.stack = self.stack
