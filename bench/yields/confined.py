"""Run what a model has written, or an agent that obeys one, where it can write one folder and reach only the model."""

import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

URL_INSIDE = "http://127.0.0.1:8000/v1"
_SOCKET_INSIDE = "/run/model"
_USAGE = re.compile(rb'"total_tokens": ?(\d+)\D')
Connect = Callable[[], socket.socket]


def confined(
    folder: Path, command: Sequence[str | Path], meter: "Meter | None" = None, shown: Sequence[Path] = ()
) -> list[str | Path]:
    """With a `meter`, the model is at `URL_INSIDE`. What is `shown` can be read even if it lies in /tmp."""
    walls = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
    project = Path(__file__).parents[2]
    walls += ["--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/run"]
    walls += [word for path in (project, *shown) for word in ("--ro-bind", path, path)]
    walls += ["--bind", folder, folder, "--chdir", folder]
    if meter:
        walls += ["--bind", meter.path, _SOCKET_INSIDE]
        command = [sys.executable, "-I", __file__, *command]
    return ["bwrap", *walls, "--", *command]


class Meter:
    """Stands between a side and the server, so that all sides' tokens are counted as the server reports them."""

    def __init__(self, path: Path, url: str) -> None:
        self.path, self.url = path, url
        self.replies = self.tokens = 0
        self._lock = threading.Lock()

    def count(self, data: bytes) -> None:
        with self._lock:
            for tokens in _USAGE.findall(data):
                self.replies, self.tokens = self.replies + 1, self.tokens + int(tokens)


@contextmanager
def metered(host: str, port: int, folder: Path) -> Iterator[Meter]:
    with socket.create_server(("127.0.0.1", 0)) as by_port, socket.socket(socket.AF_UNIX) as by_path:
        meter = Meter(folder / "model.socket", f"http://127.0.0.1:{by_port.getsockname()[1]}/v1")
        by_path.bind(str(meter.path))
        by_path.listen()
        for listener in (by_port, by_path):
            _in_background(_relay, listener, lambda: socket.create_connection((host, port)), meter.count)
        yield meter


def _in_background(function: Callable[..., None], *args: object) -> None:
    threading.Thread(target=function, args=args, daemon=True).start()


def _relay(listener: socket.socket, connect: Connect, on_reply: Callable[[bytes], None]) -> None:
    with suppress(OSError):
        while True:
            client, _ = listener.accept()
            server = connect()
            _in_background(_copy, client, server, lambda _: None)
            _in_background(_copy, server, client, on_reply)


def _copy(source: socket.socket, sink: socket.socket, on_data: Callable[[bytes], None]) -> None:
    uncounted = b""
    with suppress(OSError):
        while data := source.recv(1 << 16):
            on_data(uncounted := uncounted + data)
            uncounted = _USAGE.sub(b"", uncounted)[-40:]  # A count may arrive in two parts.
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)  # The server then stops writing for a side that has gone.


def _to_the_meter() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(_SOCKET_INSIDE)
    return connection


if __name__ == "__main__":
    _in_background(_relay, socket.create_server(("127.0.0.1", 8000)), _to_the_meter, lambda _: None)
    sys.exit(subprocess.call(sys.argv[1:]))
