"""Keep both ends of a stream of any length, with secrets masked before anything is cut."""

from collections.abc import Sequence

from harness.formats.text import join_ends

MASK = "[secret]"


class Capture:
    def __init__(self, limit: int | None, secrets: Sequence[str] = ()) -> None:
        self._half = None if limit is None else max(limit // 2, 1)
        self._secrets = sorted((secret.encode() for secret in secrets), key=len, reverse=True)
        self._head, self._tail = bytearray(), bytearray()
        self._held = b""
        self.dropped = 0

    def feed(self, chunk: bytes) -> None:
        data = self._held + chunk
        # Hold back the bytes that could be the start of a secret, and any secret that reaches into them.
        ready = max(len(data) - len(self._secrets[0]) + 1, 0) if self._secrets else len(data)
        while (earlier := self._secret_across(data, ready)) is not None and len(data) - earlier < 1 << 16:
            ready = earlier
        self._held = data[ready:]
        self._keep(data[:ready])

    def _secret_across(self, data: bytes, cut: int) -> int | None:
        starts = (data.find(secret, max(cut - len(secret) + 1, 0), cut + len(secret) - 1) for secret in self._secrets)
        return next((start for start in starts if 0 <= start < cut), None)

    def _keep(self, data: bytes) -> None:
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        room = len(data) if self._half is None else self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if self._half is not None and (excess := len(self._tail) - self._half) > 0:
            del self._tail[:excess]
            self.dropped += excess

    def finish(self) -> bytes:
        self._keep(self._held)
        self._held = b""
        head, tail = bytes(self._head), bytes(self._tail)
        return join_ends(head, self.dropped, tail) if self.dropped else head + tail
