"""A fake OpenAI-compatible server on loopback, for faults and scripted replies."""

import json
import os
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@contextmanager
def unused_port():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def completion(content, finish_reason="stop", model="fake", **fields):
    """A successful answer, for a `FakeServer`'s script."""
    message = {"role": "assistant", "content": content, **fields}
    return 200, {"model": model, "choices": [{"message": message, "finish_reason": finish_reason}]}


def error(status, message="Something broke.", **fields):
    """An error in OpenAI's shape, for a `FakeServer`'s script."""
    return status, {"error": {"message": message, **fields}}


class FakeServer(ThreadingHTTPServer):
    """Answers each chat with ``script(prompt, body)``, and remembers what it was sent.

    The script returns a reply's text, a status and a body, or None to drop the connection.
    """

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.bodies, self.headers, self.paths = script, [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply_headers = {"retry-after-ms": "1"}
        self.closing = threading.Event()
        """A script may wait for this, to keep a request hanging."""

    @property
    def prompts(self):
        return [body["messages"][-1]["content"] for body in self.bodies]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, {"data": [{"id": "fake"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        answer = self.server.script(body["messages"][-1]["content"], body)
        if answer is not None:
            self._answer(*(completion(answer) if isinstance(answer, str) else answer))

    def _answer(self, status, body):
        self.server.headers.append(self.headers)
        self.server.paths.append(self.path)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if content.startswith(b"<") else "application/json"
        headers = {"Content-Type": kind, "Content-Length": len(content)}
        with suppress(ConnectionError):  # the client gave up
            self.send_response(status)
            for name, value in (headers | self.server.reply_headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def fake(monkeypatch):
    """A function from a script to a running `FakeServer`, with none of the user's keys about."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "NBLIB_KEY_"))]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:
        yield lambda script=lambda *_: "OK": stack.enter_context(FakeServer(script))
