"""The adapter for services. `docs/service-scripts.md` says what it sees."""

import os
import sys
from importlib.machinery import FileFinder

from _pawmark import _Loader

sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (_Loader, [".py"]))

# Holds the package `_pawmark`, and lies beside the program `pawmark` in a container.
KIT = os.path.dirname(os.path.dirname(__path__[0]))

has_started = False


def start() -> None:
    # Each kit on the path asks for it.
    global has_started
    if has_started:
        return
    has_started = True
    try:
        install()
    except Exception as error:
        if sys.stderr:
            print(f"pawmark: this Python runs without probes: {error}", file=sys.stderr)


def install() -> None:
    # Containers often turn bytecode off, and compiling the adapter would be most of its start-up.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        from _pawmark.service import events, libraries, loading, outbox, relay, scopes
    finally:
        sys.dont_write_bytecode = was_off

    sender = outbox.Outbox(relay.find())
    sender.follow_process()
    try:
        tracker = scopes.Tracker(sender)
        loader = loading.Loading(tracker, libraries.followers(tracker))
        loader.install()
        events.Events(tracker, loader).install()
    except Exception as error:
        sender.lose(f"its adapter could not start: {error}")
        raise
