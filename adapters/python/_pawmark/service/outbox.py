"""Gathers hits, and has a thread send them. A hit takes no lock, so it may come from anywhere."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os
import posix
import sys
import time
from _thread import LockType, allocate_lock, get_native_id, start_new_thread

from _pawmark.service.relay import Relay, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _pawmark.service.scopes import Scope

GATHER_SECONDS = 0.007
FAREWELL_SECONDS = 1
# Hits that have waited this long have no thread to send them, as after a fork by native code.
OVERDUE_NANOSECONDS = 50_000_000
# Stands for no site: the set is sent even if it stays empty.
PRESENCE = ""


def ring(lock: LockType) -> None:
    try:
        lock.release()
    except RuntimeError:
        return


class Outbox:
    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        # By id, as JSON.
        self.sites: dict[str, str] = {}
        self.pending: list[tuple[Scope, str, int]] = []
        self.notices: list[str] = []
        self.has_lost = False
        # Tools that freeze time replace these in every module.
        self.now, self.sleep = time.time_ns, time.sleep
        self.reset()

    def reset(self) -> None:
        self.process, self.thread, self.overdue = posix.getpid(), 0, 0
        # How many callers need the process to be without the thread.
        self.halts = 0
        self.sends_at_once = False
        self.running, self.sending = allocate_lock(), allocate_lock()
        self.bell, self.alarm = allocate_lock(), allocate_lock()
        self.bell.acquire()
        self.alarm.acquire()

    def follow_process(self) -> None:
        os.register_at_fork(
            before=self.halt, after_in_parent=self.go_on, after_in_child=self.forked
        )
        atexit.register(self.exit)
        leave = posix._exit

        def _exit(status: int) -> None:
            try:
                self.say_bye()
            finally:
                leave(status)

        # Pickle finds a function by these.
        _exit.__module__, _exit.__qualname__ = "os", "_exit"
        vars(os)["_exit"] = _exit

    def add(self, scope: Scope, site: str) -> None:
        now = self.now()
        scope.seen.add(site)
        self.pending.append((scope, site, now))
        if now > self.overdue:
            self.overdue = now + OVERDUE_NANOSECONDS
            self.wake()

    def tell(self, line: str) -> None:
        self.notices.append(line + "\n")
        self.wake()

    def lose(self, why: str) -> None:
        if not self.has_lost:
            self.has_lost = True
            self.tell(f'{{"lost":{quoted(why)}}}')

    def wake(self) -> None:
        if self.process != posix.getpid():
            self.forked()
        ring(self.bell)
        if self.sends_at_once:
            self.flush()
        elif not self.halts and self.running.acquire(False):
            try:
                start_new_thread(self.run, ())
            except RuntimeError:
                self.running.release()
                self.flush()

    def run(self) -> None:
        """The module `threading` never learns of this thread, and signals go to the others."""
        try:
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
            self.thread = get_native_id()
            while not self.halts:
                if not self.relay.backlog:
                    self.bell.acquire()
                if not self.halts:
                    self.alarm.acquire(timeout=GATHER_SECONDS)
                    self.flush()
        finally:
            self.running.release()

    def flush(self, last: str = "") -> None:
        if not self.sending.acquire(timeout=FAREWELL_SECONDS):
            return
        try:
            if not self.relay.is_intact():
                self.relay.reconnect()
            self.relay.send(self.take() + last, FAREWELL_SECONDS if last else 0)
        except OSError:
            # Nobody listens any more, and the collector notices the silence.
            self.relay.backlog.clear()
            self.take()
        except Exception as error:
            self.notices.append(f'{{"lost":{quoted(f"its adapter failed: {error!r}")}}}\n')
        finally:
            self.sending.release()

    def take(self) -> str:
        self.overdue = 0
        hits, lines = self.pending[:], self.notices[:]
        del self.pending[: len(hits)], self.notices[: len(lines)]
        sets: dict[Scope, set[str]] = {}
        firsts: dict[Scope, int] = {}
        for scope, site, when in hits:
            if scope not in sets:
                sets[scope], firsts[scope] = set(), when
            elif when < firsts[scope]:
                firsts[scope] = when
            sets[scope].add(site)
        for scope in sets:
            scope.seen.clear()
        end, known = self.now() // 1000, self.relay.known
        for scope, sites in sets.items():
            sites.discard(PRESENCE)
            for site in {*sites, scope.keeper} - known - {PRESENCE}:
                known.add(site)
                lines.append(f'{{"site":["{site}",{self.sites[site]}]}}\n')
            names = '"' + '","'.join(sites) + '"' if sites else ""
            times = f'"from":{firsts[scope] // 1000},"to":{end}'
            lines.append(f'{{"hits":{{{scope.fields()}{times},"sites":[{names}]}}}}\n')
        return "".join(lines)

    def halt(self) -> None:
        """Ends the thread. Python warns of a fork while the kernel still knows a second one."""
        self.halts += 1
        for _ in range(FAREWELL_SECONDS * 5000):
            if not (self.running.locked() or posix.access(f"/proc/self/task/{self.thread}", 0)):
                break
            ring(self.bell)
            ring(self.alarm)
            self.sleep(0.0002)
        self.thread = 0
        self.alarm.acquire(False)
        self.flush()

    def go_on(self) -> None:
        self.halts -= 1
        if self.pending or self.notices or self.relay.backlog:
            self.wake()

    def forked(self) -> None:
        self.reset()
        try:
            self.relay.reconnect()
        except OSError:
            return
        caller = sys._getframe().f_back
        # After `preexec_fn`, native code starts the program without notice.
        if caller and caller.f_globals.get("__name__") == "subprocess":
            self.sends_at_once = True
            self.say_bye()
        elif self.pending:
            self.wake()

    def say_bye(self) -> None:
        if self.process == posix.getpid():
            self.flush('"bye"\n')

    def exit(self) -> None:
        if self.process == posix.getpid():
            self.halt()
        self.say_bye()
        self.relay.close()
