"""Replies from a hosted model, each cached as it arrives so that none is paid for twice.

The first request goes alone. If it fails, or several fail in a row later, a short neutral prompt
tells a fault in those prompts, which is recorded, from one in the endpoint, which stops the run.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from typing import Any

import pandas as pd

from nblib import cache
from nblib.errors import NblibError
from nblib.measure.addresses import Endpoint, is_hosted
from nblib.measure.connection import Connection, Messages, Reply, Stopped
from nblib.progress import progress

__all__ = ["Endpoint", "ask", "check_endpoint", "is_hosted", "reply_notes"]

MOST_CONCURRENCY = 256
_VERSION = 1
_FAILURES_IN_A_ROW = 8
_PROBE = [{"role": "user", "content": "Say OK."}]
_RESERVED = {"model", "messages", "stream", "n"}
_DTYPES = {"completion": "str", "status": "str", "finished": bool}


def ask(
    endpoint: Endpoint,
    prompts: str | Iterable[str] | pd.DataFrame,
    max_new_tokens: int = 100,
    *,
    system_prompt: str = "",
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
    extra_body: Mapping[str, Any] | None = None,
    concurrency: int = 4,
    timeout: float = 120.0,
    retries: int = 5,
) -> pd.DataFrame:
    """Reply to each prompt with a hosted model, as `generate` does with a local one.

    Args:
        endpoint: The model and its server.
        prompts: Texts, or a table with a `prompt` column, whose other columns are kept. A
            `system_prompt` column gives each row its own.
        max_new_tokens: The longest reply. Reasoning counts towards it.
        system_prompt: A system prompt for every row.
        temperature: 0 is greedy.
        top_p: The nucleus to sample from.
        seed: Sent when sampling. A server need not honour it.
        extra_body: More fields for each request, such as ``reasoning_effort``. None removes one.
        concurrency: The most requests under way at once.
        timeout: Seconds to wait for each attempt.
        retries: Further attempts after a rate limit, a server's error or a time-out.

    Returns:
        The prompts with the fields of `Reply`. A `failed` row has no `completion`: leave it out of
        any score. It is not cached, so the next call asks again.

    Raises:
        NblibError: If the key, the name, the URL or a setting is wrong, or the server is down.
    """
    if not (1 <= concurrency <= MOST_CONCURRENCY and timeout > 0 and retries >= 0):
        raise NblibError(
            f"Use concurrency from 1 to {MOST_CONCURRENCY}, timeout > 0, retries >= 0."
        )
    settings = _settings(max_new_tokens, temperature, top_p, seed, extra_body or {})
    if not isinstance(prompts, pd.DataFrame):
        prompts = pd.DataFrame({"prompt": [prompts] if isinstance(prompts, str) else list(prompts)})
    chats = _chats(prompts, system_prompt)
    run = [_VERSION, endpoint.cache_key(), settings, seed if temperature else None]
    keys = [cache.digest([run, chat]) for chat in chats]
    saved = {key: cache.read_json("hosted", key) for key in keys}
    replies = {key: Reply(**fields) for key, fields in saved.items() if fields}
    if waiting := {key: chat for key, chat in zip(keys, chats, strict=True) if key not in replies}:
        connection = Connection(endpoint, settings, timeout, retries)
        with connection.client, progress(f"Asking {endpoint.name}", len(saved)) as advance:
            advance(len(replies))
            try:
                _collect(connection, waiting, replies, concurrency, advance)
            except NblibError as error:
                kept = sum(reply.status != "failed" for reply in replies.values())
                note = f" {kept:,} of {len(saved):,} replies are saved: run again for the rest."
                raise NblibError(f"{error}{note if kept else ''}") from None
    table = pd.DataFrame([replies[key] for key in keys], prompts.index, list(Reply._fields))
    return prompts.assign(**{name: table[name].astype(_DTYPES.get(name, "str")) for name in table})


def check_endpoint(endpoint: Endpoint, timeout: float = 120.0, retries: int = 2) -> None:
    """Raise unless the model answers now. It costs one request of a few tokens."""
    connection = Connection(endpoint, {"max_tokens": 16}, timeout, retries)
    with connection.client:
        connection.reach()
        _probe(connection)


def reply_notes(replies: pd.DataFrame) -> list[str]:
    """What a reader of these replies' scores should be told, a sentence each."""
    fates = {
        "failed": "failed, and are left out of the model's scores. Run again to retry them",
        "refused": "were refused. What was said, if anything, is scored",
        "empty": "got an empty reply, which is not clean",
        "ok": "were answered with other settings than those asked for",
    }
    notes = []
    for status, fate in fates.items():
        details = [
            d for d in replies.loc[replies["status"] == status, "detail"] if d or status != "ok"
        ]
        if details:
            cause = Counter(details).most_common(1)[0][0]
            why = f" Most often: {cause}." if cause else ""
            notes.append(f"{len(details):,} of {len(replies):,} requests {fate}.{why}")
    if len(models := sorted(set(replies["served_by"]) - {""})) > 1:
        notes.append(f"The replies come from several models: {', '.join(models)}. See --fresh.")
    return notes


def _settings(
    limit: int, temperature: float, top_p: float, seed: int, extra: Mapping[str, Any]
) -> dict[str, Any]:
    if not (limit >= 1 and temperature >= 0 and 0 < top_p <= 1):
        raise NblibError("Use max_new_tokens >= 1, temperature >= 0 and 0 < top_p <= 1.")
    if reserved := sorted(_RESERVED & extra.keys()):
        raise NblibError(f"The extra body cannot set {reserved[0]!r}. Remove it.")
    settings = {"max_tokens": limit, "temperature": float(temperature)}
    if temperature:
        settings |= {"seed": seed} | ({"top_p": top_p} if top_p < 1 else {})
    return {name: value for name, value in {**settings, **extra}.items() if value is not None}


def _chats(prompts: pd.DataFrame, system_prompt: str) -> list[Messages]:
    if "prompt" not in prompts:
        raise NblibError(f"The table needs a `prompt` column. It has {list(prompts.columns)}.")
    chats = []
    for number, row in enumerate(prompts.to_dict("records"), start=1):
        text, own = row["prompt"], row.get("system_prompt")
        if not isinstance(text, str) or not text.strip():
            raise NblibError(f"Prompt {number} is {text!r}. Every prompt must be some text.")
        turns = {"system": own if isinstance(own, str) else system_prompt, "user": text}
        chats.append([{"role": role, "content": said} for role, said in turns.items() if said])
    return chats


def _collect(
    connection: Connection,
    waiting: dict[str, Messages],
    replies: dict[str, Reply],
    concurrency: int,
    advance: Callable[[int], None],
) -> None:
    """Add a reply to ``replies`` for each waiting chat."""
    errors: list[Exception] = []
    in_a_row = _FAILURES_IN_A_ROW - 1  # so that a failure of the first request is looked into

    def fetch(key: str) -> None:
        nonlocal in_a_row
        with suppress(Stopped):
            try:
                reply = connection.send(waiting[key])
                if reply.status != "failed":  # here, since Ctrl-C lands in the main thread
                    cache.write_json("hosted", key, reply._asdict())
                replies[key] = reply
                in_a_row = in_a_row + 1 if reply.status == "failed" else 0
                if in_a_row >= _FAILURES_IN_A_ROW:
                    in_a_row = 0
                    _probe(connection)
            except Exception as error:
                errors.append(error)
                connection.stopping.set()

    connection.reach()
    first, *rest = waiting
    # Threads work inside Jupyter's running loop. This pool's are daemons, unlike those of
    # concurrent.futures, so a second Ctrl-C ends the program without waiting for them.
    pool = ThreadPool(min(concurrency, len(waiting)))
    try:
        for batch in ([first], rest):
            for _ in pool.imap_unordered(fetch, batch):
                if errors:
                    raise errors[0]
                advance(1)
    except KeyboardInterrupt:
        connection.stopping.set()
        logging.getLogger("nblib").warning(
            "Saving the replies that are on their way. Interrupt again to abandon them."
        )
        raise
    finally:
        connection.stopping.set()
        pool.close()
        pool.join()


def _probe(connection: Connection) -> None:
    if (reply := connection.send(_PROBE)).status != "failed":
        return
    if reply.detail.startswith("HTTP 429"):
        advice = "Wait a while, or lower --concurrency."
    elif reply.detail == "timed out":
        advice = "Check the server, or raise --timeout."
    else:
        advice = f"Check the name, the URL, the settings and the server.{connection.name_advice()}"
    raise NblibError(f"{connection.endpoint} does not answer ({reply.detail}). {advice}")
