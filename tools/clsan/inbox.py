"""Takes the logs that processes cannot write to a file. src/report/inbox.h is the other end."""

import contextlib
import os
import re
import select
import threading

_PATIENCE_SECONDS = 10
_MAX_MESSAGE_BYTES = 32 << 20
_HEADER = re.compile(rb"(clsan-[0-9]{1,20}-[0-9]{1,10}\.jsonl) ([0-9]{1,10})\n")


class Inbox:
    def __init__(self, descriptor: int) -> None:
        self._logs: dict[str, bytearray] = {}
        self._listener = descriptor
        self._closing, self._close = os.pipe()
        self._reader = threading.Thread(target=self._take_all, daemon=True)
        self._reader.start()

    def close(self) -> dict[str, bytes]:
        """The logs that have come, by name."""
        os.close(self._close)
        self._reader.join()
        os.close(self._closing)
        os.close(self._listener)
        return {name: bytes(content) for name, content in self._logs.items()}

    def _take_all(self) -> None:
        while self._listener in select.select([self._listener, self._closing], [], [])[0]:
            with contextlib.suppress(OSError):
                self._keep(self._next_message())

    def _next_message(self) -> bytes:
        import socket  # few runs need it, and it is slow to load

        with socket.socket(fileno=os.dup(self._listener)) as listener, listener.accept()[0] as connection:
            connection.settimeout(_PATIENCE_SECONDS)
            with connection.makefile("rb") as stream:
                return stream.read(_MAX_MESSAGE_BYTES)

    def _keep(self, message: bytes) -> None:
        # The sender of a message that broke off knows it, and sends it again.
        if (header := _HEADER.match(message)) and len(message) - header.end() == int(header[2]):
            self._logs.setdefault(header[1].decode(), bytearray()).extend(message[header.end() :])
