"""The connections to the relay. Nothing that gevent may replace is looked up late."""

from __future__ import annotations

import os
from _json import encode_basestring_ascii
from _socket import AF_UNIX, MSG_NOSIGNAL, socket
from posix import fstat

from _pawmark.service import KIT

PATIENCE_SECONDS = 10
MAX_BACKLOG_BYTES = 8 << 20


def quoted(text: str) -> str:
    """As JSON, without the lone surrogates that stand for bytes."""
    return encode_basestring_ascii(text.encode(errors="replace").decode())


def find() -> Relay:
    if name := os.environ.get("PAWMARK_RELAY"):
        try:
            return Relay(name)
        except OSError as error:
            # A relay that an earlier process attached may have ended with it.
            if not os.environ.get("PAWMARK_SERVICE"):
                raise OSError(f"its relay cannot be reached: {error}") from None
    name = os.environ["PAWMARK_RELAY"] = attach()
    return Relay(name)


def attach() -> str:
    from select import select

    program, (output, end) = f"{os.path.dirname(KIT)}/pawmark", os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, end, 1), (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    with open(output, "rb") as answer:
        try:
            words = [program, "service", "--attach"]
            child = os.posix_spawn(program, words, os.environ, file_actions=actions)
        finally:
            os.close(end)
        if not select([answer], [], [], PATIENCE_SECONDS)[0]:
            raise OSError(f"`{program} service --attach` did not answer")
        name = answer.readline().decode().strip()
    os.waitpid(child, 0)
    if not name:
        raise OSError(f"`{program} service --attach` failed")
    return name


class Relay:
    def __init__(self, name: str) -> None:
        self.address = "\0" + name[1:] if name.startswith("@") else name
        self.instance = os.urandom(16).hex()
        self.is_stalled = False
        self.connect()

    def open(self) -> socket:
        connection = socket(AF_UNIX)
        try:
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(self.address)
        except OSError:
            connection.close()
            raise
        return connection

    def connect(self) -> None:
        self.connection = self.open()
        self.connection.setblocking(False)
        self.inode = fstat(self.connection.fileno()).st_ino
        # The ids of the sites that this connection knows.
        self.known: set[str] = set()
        self.backlog, self.has_overflowed = bytearray(), False
        self.send(f'{{"hello":{{"instance":"{self.instance}","runtime":"python"}}}}\n')

    def is_intact(self) -> bool:
        """A daemon closes all descriptors, and may then get this one's number for a file."""
        try:
            return fstat(self.connection.fileno()).st_ino == self.inode
        except OSError:
            return False

    def reconnect(self) -> None:
        """The old connection closes last, since a relay may end with it."""
        old = self.connection
        release = old.close if self.is_intact() else old.detach
        try:
            self.connect()
        finally:
            release()

    def close(self) -> None:
        (self.connection.close if self.is_intact() else self.connection.detach)()

    def send(self, lines: str, seconds: float = 0) -> None:
        """Keeps what the relay has not taken within that time."""
        if len(self.backlog) + len(lines) <= MAX_BACKLOG_BYTES and not self.has_overflowed:
            self.backlog += lines.encode()
        elif not self.has_overflowed:
            self.backlog += b'{"lost":"its relay did not take 8 MiB of hits"}\n'
            self.has_overflowed = True
        if seconds:
            self.connection.settimeout(seconds)
        try:
            while self.backlog:
                del self.backlog[: self.connection.send(self.backlog, MSG_NOSIGNAL)]
        except ConnectionError:
            self.backlog.clear()
        except OSError:
            return
        finally:
            if seconds:
                self.connection.setblocking(False)

    def ask(self, request: str) -> bytes:
        """A relay that has once failed to answer delays no further import."""
        if self.is_stalled:
            raise OSError("the relay does not answer")
        connection, pieces = self.open(), [b""]
        try:
            connection.sendall(f"{request}\n".encode(), MSG_NOSIGNAL)
            while not pieces[-1].endswith(b"\n") and (piece := connection.recv(1 << 16)):
                pieces.append(piece)
        except OSError:
            self.is_stalled = True
            raise
        finally:
            connection.close()
        return b"".join(pieces)
