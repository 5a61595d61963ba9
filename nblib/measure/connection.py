"""One request to an OpenAI-compatible server, and what its answer or its failure means.

The `openai` client does the retrying: of lost connections, time-outs, 408, 409, 429 and 5xx, with
a growing pause or the one that Retry-After asks for.
"""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from nblib.data.chats import text_of
from nblib.errors import NblibError
from nblib.measure.addresses import Endpoint
from nblib.measure.reasoning import split_reasoning
from nblib.utils.redaction import redact_error, redact_reply

if TYPE_CHECKING:  # it takes a second to import, and most runs name no endpoint
    import openai

Messages = list[dict[str, str]]

_PLAIN_HEADERS = {"accept", "content-type", "user-agent", "authorization"}
_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
_LONGEST_DETAIL = 300


class Reply(NamedTuple):
    """What came of one request.

    Attributes:
        completion: The text, after any reasoning in a ``<think>`` block. None if it failed.
        status: ``ok``, ``empty``, ``refused`` or ``failed``.
        finished: False if the token limit cut the reply short, or the request failed.
        detail: Why the status is not ``ok``, and any setting that the model would not take.
        served_by: The model that the server says it used.
    """

    completion: str | None
    status: str
    finished: bool = False
    detail: str = ""
    served_by: str = ""


class Stopped(BaseException):
    """The run is over. This is no `Exception`, which the client would retry."""


class Connection:
    """A client for one endpoint and one choice of settings, to be shared between threads."""

    def __init__(
        self, endpoint: Endpoint, settings: Mapping[str, Any], timeout: float, retries: int
    ) -> None:
        import openai

        self.endpoint, self._asked, self._settings = endpoint, dict(settings), dict(settings)
        self.stopping = threading.Event()
        """Once set, nothing more is sent, not even a retry."""
        self._served: list[str] = []
        self._key = endpoint.key()
        self.client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=self._key or "none",
            timeout=openai.Timeout(timeout, connect=min(timeout, 5.0)),
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,  # or prompts would go to a host that nobody named
                event_hooks={"request": [self._before_sending]},
            ),
        )

    def reach(self) -> None:
        """Raise at once if nobody listens. Listing the models is free, and any answer will do."""
        import openai

        try:
            listing: Any = self.client.with_options(max_retries=0).get("/models", cast_to=object)
            self._served = [str(model["id"]) for model in listing["data"]]
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                raise NblibError(
                    f"Cannot reach {self.endpoint.url} ({self._format_error(error.__cause__)}). "
                    "Check the URL, and that the server is running."
                ) from None
        except (openai.APIError, ValueError, LookupError, TypeError):
            pass

    def send(self, messages: Messages) -> Reply:
        """Ask for one reply. A fault that every other request would meet too is an `NblibError`."""
        import openai

        try:
            return self._read(*self._create(messages))
        except openai.APIStatusError as error:
            said = _message(error.body) or error.response.reason_phrase
            problem = f"HTTP {error.status_code}: {self._format_error(said)}"
            if error.code in _FILTER_CODES:
                return Reply("", "refused", True, problem)
            fatal = self._fatal(error, problem)
        except openai.APITimeoutError:
            return Reply(None, "failed", detail="timed out")
        except (openai.APIError, ValueError) as error:  # a lost connection, or broken JSON
            return Reply(None, "failed", detail=self._format_error(error.__cause__ or error))
        if fatal:  # raised out here, so that it keeps no link to the request and its headers
            raise NblibError(fatal)
        return Reply(None, "failed", detail=problem)

    def name_advice(self) -> str:
        """The server's own names for its models, if it lists some and ours is not among them."""
        if not self._served or self.endpoint.name in self._served:
            return ""
        more = ", ..." if len(self._served) > 5 else "."
        return f" The server lists {self._brief(', '.join(self._served[:5]))}{more}"

    def _before_sending(self, request: Any) -> None:
        if self.stopping.is_set():
            raise Stopped
        if not self.endpoint.takes_openai_key:
            # The client adds an organisation, a project and custom headers from OPENAI_ variables.
            for name in self.client.default_headers:
                if name.lower() not in _PLAIN_HEADERS:
                    request.headers.pop(name, None)
            request.headers["Authorization"] = f"Bearer {self.client.api_key}"

    def _create(self, messages: Any) -> tuple[Any, list[str]]:
        """The server's answer, and the settings that had to be left out to get one."""
        import openai

        settings = dict(self._settings)
        while True:
            try:
                response = self.client.chat.completions.create(
                    model=self.endpoint.name, messages=messages, extra_body=settings
                )
            except openai.BadRequestError as error:
                # Ollama ignores the limit's newer name, and OpenAI's reasoning models reject the
                # older. Starting with the older means that no reply is ever left unbounded.
                unsupported = str(error.code).startswith("unsupported_")
                if "max_tokens" in settings and "max_completion_tokens" in error.message:
                    settings["max_completion_tokens"] = settings.pop("max_tokens")
                elif unsupported and error.param in {"temperature", "top_p"} & settings.keys():
                    del settings[error.param]
                else:
                    raise
            else:
                self._settings = settings
                return response, sorted(self._asked.keys() - settings.keys() - {"max_tokens"})

    def _read(self, response: Any, left_out: list[str]) -> Reply:
        choices = getattr(response, "choices", None)
        choice = choices[0] if isinstance(choices, list) and choices else None
        message, reason = getattr(choice, "message", None), getattr(choice, "finish_reason", None)
        if (message is None and reason != "content_filter") or reason in ("error", "abort"):
            # Some gateways report an error with status 200.
            said = _message(getattr(response, "error", None)) or "the answer is no chat completion"
            return Reply(None, "failed", detail=self._format_error(said))

        def field(name: str) -> str:
            return self._redacted(text_of(getattr(message, name, None)))

        text = field("content") or field("refusal")
        if reason == "length":  # the limit can fall inside a character, and that half is our doing
            text = text.rstrip("\ufffd")
        if field("refusal") or reason == "content_filter":
            status, details = "refused", ["by the model" if field("refusal") else "by a filter"]
        elif not text[split_reasoning(text)[1] :].strip():
            status, details = "empty", ["the token limit came first"] if reason == "length" else []
        else:
            status, details = "ok", []
        details += [f"the model takes no {name}" for name in left_out]
        if reasoning := field("reasoning") or field("reasoning_content"):
            text = "<think>" + reasoning.replace("</", "< /") + "</think>" + text
        served_by = self._brief(getattr(response, "model", None) or "")
        return Reply(text, status, reason != "length", "; ".join(details), served_by)

    def _fatal(self, error: "openai.APIStatusError", problem: str) -> str | None:
        endpoint, status = self.endpoint, error.status_code
        if status == 401:  # the server's own words may quote part of the key
            if endpoint.key():
                return f"{endpoint.url} rejects the key in {endpoint.key_variable}. Check it."
            return f"{endpoint.url} needs a key. Set {endpoint.key_variable} in the environment."
        if status == 402 or error.code == "insufficient_quota":
            return f"{endpoint.url} says that the account is out of credit ({problem})."
        if status in (404, 405) or 300 <= status < 400:
            return (
                f"There is no {endpoint} ({problem}). Check the model's name, and the URL, which "
                f"usually ends in /v1.{self.name_advice()}"
            )
        return None

    def _redacted(self, text: str) -> str:
        text = text.encode(errors="replace").decode()  # JSON can carry half a character
        return redact_reply(text, self._key)

    def _format_error(self, error: object) -> str:
        """`_brief` for an error message, which may quote any part of the key."""
        return self._brief(redact_error(str(error), self._key))

    def _brief(self, said: object) -> str:
        """A server's words on one line, safe to print and to save."""
        text = "".join(c if c.isprintable() else " " for c in self._redacted(str(said)))
        return " ".join(text.split())[:_LONGEST_DETAIL].rstrip(".")


def _message(body: Any) -> str:
    if isinstance(body, dict):
        body = body.get("message") or body.get("detail") or body
    return str(body or "")
