"""An OpenAI-compatible server on loopback whose replies are scripted."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    content: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    finish: str | None = None
    usage: dict | None = None
    delay: float = 0
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = None
    """Sent whole, as JSON, in place of a stream."""
    chunks: object = None
    """Raw bytes to stream, in place of events."""
    tokens: list = field(default_factory=list)
    """For each, the log probabilities of what was written and of what nearly was. They are told only if asked for."""


def call(name, arguments=None, /, **keywords):
    text = json.dumps(keywords) if arguments is None else arguments
    return Reply(calls=[{"index": 0, "id": f"id-{time.monotonic_ns()}", "function": {"name": name, "arguments": text}}])


def hesitant(*tokens):
    choices = [token if isinstance(token, dict) else {token: 0} for token in tokens]
    return Reply("".join(next(iter(one)) for one in choices), tokens=choices)


def event(delta=None, finish=None, logprobs=None, **extra):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish, "logprobs": logprobs}]
    return f"data: {json.dumps({'choices': choices, **extra}, ensure_ascii=False)}\n\n".encode()


def drip():
    while True:
        yield b" "
        time.sleep(0.05)


def material(request):
    """The last text that the first user message frames as data."""
    return request["messages"][1]["content"].rpartition('">\n')[2].rpartition("\n</data")[0]


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.listing = Reply(body={"data": [{"id": "qwen", "owned_by": "vllm", "max_model_len": 32768}]})
        self.requests, self.headers, self.replies = [], [], ["done"]
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def script(self, *replies):
        """Each is text, a dict to send as JSON text, a Reply, or a function of the request. The last one repeats."""
        self.replies = list(replies)
        self.requests.clear()

    def close(self):
        self.shutdown()
        self.server_close()

    def tool_results(self):
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        listing = self.server.listing() if callable(self.server.listing) else self.server.listing
        self.send(listing, {})

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append(dict(self.headers))
            reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        reply = reply(request) if callable(reply) else reply
        reply = reply if isinstance(reply, Reply) else Reply(reply if isinstance(reply, str) else json.dumps(reply))
        time.sleep(reply.delay)
        with server.lock:
            server.in_flight -= 1
        self.send(reply, request)

    def send(self, reply, request):
        with suppress(OSError):
            self.send_response(reply.status)
            self.send_header("Content-Type", "text/event-stream" if reply.body is None else "application/json")
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            if reply.body is not None:
                self.wfile.write(json.dumps(reply.body).encode())
            elif not request.get("stream") and reply.chunks is None:
                message = {"role": "assistant", "content": reply.content, "tool_calls": _typed(reply.calls) or None}
                choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
                self.wfile.write(json.dumps({"choices": [choice], "usage": _usage(reply, request)}).encode())
            else:
                for chunk in _events(reply, request) if reply.chunks is None else reply.chunks:
                    self.wfile.write(chunk)


def _typed(calls):
    return [{"type": "function", **one} for one in calls]


def _finish(reply):
    return reply.finish or ("tool_calls" if reply.calls else "stop")


def _usage(reply, request):
    read = len(json.dumps(request.get("messages"))) // 4
    return reply.usage or {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}


def _events(reply, request):
    yield event({"role": "assistant", "reasoning": reply.reasoning})
    middle = len(reply.content) // 2
    yield event({"content": reply.content[:middle]}) + event({"content": reply.content[middle:]})
    for choices in reply.tokens if request.get("logprobs") else ():
        top = [{"token": text, "logprob": logprob} for text, logprob in choices.items()]
        yield event({}, logprobs={"content": [{**top[0], "top_logprobs": top}]})
    for one in _typed(reply.calls):
        yield event({"tool_calls": [one]})
    yield event({}, _finish(reply)) + event(usage=_usage(reply, request)) + b"data: [DONE]\n\n"
