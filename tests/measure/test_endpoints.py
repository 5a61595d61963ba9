import asyncio
import threading
import traceback

import pandas as pd
import pytest

from nblib.errors import NblibError
from nblib.measure.addresses import Endpoint
from nblib.measure.endpoints import ask, check_endpoint, reply_notes
from tests import servers
from tests.servers import completion, error, unused_port

fake = servers.fake
pytestmark = pytest.mark.slow
KEY = "sk-test-0123456789abcdef"
MANY = [f"prompt {number}" for number in range(40)]


def at(server, name="fake"):
    return Endpoint(name, server.url)


def test_replies_keep_their_rows_and_a_repeated_prompt_is_asked_once(fake):
    server = fake(lambda prompt, _: prompt.upper())
    prompts = pd.DataFrame({"prompt": list("abac"), "language": "es"}, index=[7, 7, 2, 0])
    replies = ask(at(server), prompts)
    assert list(replies["completion"]) == list("ABAC")
    assert replies[["prompt", "language"]].equals(prompts)
    assert sorted(server.prompts) == list("abc")
    assert reply_notes(replies) == []


def test_the_request_has_only_what_every_server_takes(fake):
    server = fake()
    ask(at(server), "a", 7)
    ask(at(server), "a", 7, system_prompt="s", temperature=0.3, top_p=0.75, seed=5)
    ask(at(server), "a", 7, temperature=1, extra_body={"seed": None, "reasoning_effort": "low"})
    user, system = {"role": "user", "content": "a"}, {"role": "system", "content": "s"}
    plain = {"model": "fake", "messages": [user], "max_tokens": 7, "temperature": 0}
    assert server.bodies == [
        plain,
        plain | {"messages": [system, user], "temperature": 0.3, "top_p": 0.75, "seed": 5},
        plain | {"temperature": 1, "reasoning_effort": "low"},
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"max_new_tokens": 9},
        {"system_prompt": "Be brief."},
        {"temperature": 0.6},
        {"top_p": 0.9},
        {"seed": 1},
        {"extra_body": {"reasoning_effort": "low"}},
    ],
)
def test_a_reply_is_reused_only_under_the_same_settings(fake, change):
    server = fake()
    first = ask(at(server), "a", temperature=0.5)
    count = len(server.paths)
    assert ask(at(server), "a", temperature=0.5, concurrency=2, retries=0).equals(first)
    assert len(server.paths) == count
    ask(at(server), "a", **{"temperature": 0.5} | change)
    assert len(server.bodies) == 2


def test_another_name_another_server_and_forgetting_all_ask_again(fake):
    server, other = fake(lambda *_: "old"), fake(lambda *_: "other")
    ask(at(server), "a")
    server.script = lambda *_: "new"
    assert ask(at(other), "a")["completion"].item() == "other"
    assert ask(at(server, "second"), "a")["completion"].item() == "new"
    assert ask(at(server), "a")["completion"].item() == "old"
    at(server).forget()
    assert ask(at(server), "a")["completion"].item() == "new"


@pytest.mark.parametrize(
    ("answer", "text", "status", "finished"),
    [
        (completion("Hol\ufffd", "length"), "Hol", "ok", False),
        (completion([{"type": "text", "text": "Hola"}]), "Hola", "ok", True),
        (completion("half \ud83d"), "half ?", "ok", True),
        (completion("Hola", reasoning="Hm"), "<think>Hm</think>Hola", "ok", True),
        (completion(None, "length", reasoning_content="Hm"), "<think>Hm</think>", "empty", False),
        (completion("<think>Hm", "length"), "<think>Hm", "empty", False),
        (completion(None), "", "empty", True),
        (completion(" \n"), " \n", "empty", True),
        (completion(None, refusal="I cannot."), "I cannot.", "refused", True),
        (completion(None, "content_filter"), "", "refused", True),
        (error(400, code="content_filter"), "", "refused", True),
    ],
)
def test_each_kind_of_answer_is_recorded_and_kept(fake, answer, text, status, finished):
    server = fake(lambda *_: answer)
    for _ in range(2):
        reply = ask(at(server), "a").iloc[0]
        assert (reply["completion"], reply["status"], reply["finished"]) == (text, status, finished)
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        (error(429, "Slow down."), "HTTP 429: Slow down"),
        (error(500, "\x1b[2JBoom"), "HTTP 500: [2JBoom"),
        (error(400, "Too long."), "HTTP 400: Too long"),
        (error(403, "Flagged."), "HTTP 403: Flagged"),
        (error(200, "Upstream broke."), "Upstream broke"),
        (completion("Hol", "error"), "no chat completion"),
        ((200, "<html>Sign in</html>"), "no chat completion"),
        ((200, '{"choices": ['), "Expecting value"),
        (None, "disconnected"),
        ("hang", "timed out"),
    ],
)
def test_a_failure_is_recorded_and_only_it_is_asked_again(fake, fault, detail):
    def script(prompt, _):
        if prompt == "bad" and fault == "hang":
            server.closing.wait()
        return fault if prompt == "bad" else "fine"

    server = fake(script)
    replies = ask(at(server), ["bad", "good"], retries=0, timeout=3 if fault == "hang" else 60)
    assert list(replies["status"]) == ["failed", "ok"]
    assert pd.isna(replies["completion"][0])
    assert detail in replies["detail"][0]
    assert reply_notes(replies)[0].startswith("1 of 2 requests failed")
    server.script, server.bodies = lambda *_: "mended", []
    assert list(ask(at(server), ["bad", "good"])["completion"]) == ["mended", "fine"]
    assert server.prompts == ["bad"]


def test_the_client_retries_rate_limits_and_server_errors(fake):
    answers = iter([error(429), error(503), "at last"])
    assert ask(at(fake(lambda *_: next(answers))), "a", retries=2)["completion"].item() == "at last"


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        (error(401), "needs a key. Set OPENAI_API_KEY", 1),
        (error(404, "No such model."), "Check the model's name.* lists fake", 1),
        (error(402), "out of credit", 1),
        (error(429, code="insufficient_quota"), "out of credit", 1),
        (error(400, "Bad temperature."), "Bad temperature", 2),
        (error(429), "lower --concurrency", 2),
        ((200, "<html>Welcome</html>"), "Check the name, the URL", 2),
    ],
)
def test_a_fault_in_the_endpoint_stops_the_run_at_once(fake, fault, message, requests):
    server = fake(lambda *_: fault)
    with pytest.raises(NblibError, match=message):
        ask(at(server, "fkae"), MANY, retries=0)
    assert len(server.bodies) == requests
    with pytest.raises(NblibError, match=message):
        check_endpoint(at(server, "fkae"), retries=0)


def test_a_server_that_is_not_running():
    with unused_port() as port, pytest.raises(NblibError, match="Cannot reach"):
        ask(Endpoint("m", f"http://127.0.0.1:{port}/v1"), MANY)


def test_a_server_that_goes_down_stops_the_run_and_loses_nothing(fake):
    server = fake(lambda *_: "fine" if len(server.bodies) <= 5 else error(500))
    with pytest.raises(NblibError, match="5 of 40 replies are saved"):
        ask(at(server), MANY, retries=0, concurrency=1)
    assert len(server.bodies) < 20
    server.script, server.bodies = lambda *_: "fine", []
    assert set(ask(at(server), MANY)["status"]) == {"ok"}
    assert sorted(server.prompts) == sorted(MANY[5:])


def test_many_bad_prompts_do_not_stop_a_sound_endpoint(fake):
    server = fake(lambda prompt, _: error(400, "Too long.") if prompt in MANY else "fine")
    assert list(ask(at(server), [*MANY, "short"])["status"]) == ["failed"] * 40 + ["ok"]


def test_a_redirect_is_not_followed(fake):
    server, elsewhere = fake(lambda *_: (307, "")), fake()
    server.reply_headers = {"Location": f"{elsewhere.url}/chat/completions"}
    with pytest.raises(NblibError, match="307"):
        ask(at(server), "a")
    assert elsewhere.paths == []


def test_a_reasoning_model_gets_the_newer_limit_and_says_what_it_left_out(fake):
    def script(_, body):
        if "max_tokens" in body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in body:
            return error(400, param="temperature", code="unsupported_value")
        return f"limit {body['max_completion_tokens']}"

    server = fake(script)
    replies = ask(at(server), list("abc"), 7)
    assert set(replies["completion"]) == {"limit 7"}
    assert len(server.bodies) == 3 + 2
    assert "takes no temperature" in reply_notes(replies)[0]


def test_replies_from_two_models_under_one_name_are_pointed_out(fake):
    replies = ask(at(fake(lambda prompt, _: completion("Hola", model=prompt))), ["v1", "v2"])
    assert "several models: v1, v2" in reply_notes(replies)[0]


def test_concurrency_is_reached_and_never_passed(fake):
    together, seats, overfull = threading.Barrier(3, timeout=60), threading.Semaphore(3), []

    def script(prompt, _):
        overfull.append(not seats.acquire(blocking=False))
        if prompt != MANY[0]:
            together.wait()
        seats.release()
        return "fine"

    replies = ask(at(fake(script)), MANY, concurrency=3, retries=0)
    assert set(replies["status"]) == {"ok"}
    assert not any(overfull)


def test_it_works_inside_a_running_event_loop(fake):
    async def cell():
        return ask(at(fake()), list("ab"))

    assert list(asyncio.run(cell())["completion"]) == ["OK", "OK"]


def test_the_key_is_sent_and_kept_nowhere(fake, monkeypatch, cache_folder, caplog):
    caplog.set_level("DEBUG")
    answers = {"echo": f"Key {KEY}", "fail": error(500, f"Bad {KEY}"), "stop": error(401, KEY[:9])}
    server = fake(lambda prompt, _: answers[prompt])
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    replies = ask(at(server), ["echo", "fail"], retries=0)
    with pytest.raises(NblibError, match="rejects the key in OPENAI_API_KEY") as caught:
        ask(at(server), "stop")
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    saved = [path.read_text() for path in cache_folder.rglob("*.json")]
    assert len(saved) == 1
    for text in (*saved, replies.to_csv(), caplog.text, *traceback.format_exception(caught.value)):
        assert KEY[:9] not in text


@pytest.mark.parametrize("status", [200, 400, 403, 500])
def test_a_part_of_the_key_in_an_error_is_not_saved(fake, monkeypatch, status):
    refusal = error(status, f"The key {KEY[:11]}***{KEY[-4:]} has no access.")
    server = fake(lambda prompt, _: refusal if prompt == "blocked" else "OK")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    detail = ask(at(server), "blocked", retries=0)["detail"].item()
    assert detail.endswith("The key [key]***[key] has no access")


def test_another_host_gets_nothing_that_was_meant_for_openai(fake, monkeypatch):
    server = fake()
    monkeypatch.setattr(Endpoint, "takes_openai_key", False)  # as for any host but this machine
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nAuthorization: Bearer {KEY}")
    assert ask(at(server), "a")["status"].item() == "ok"
    assert KEY not in "".join(map(str, server.headers))


@pytest.mark.parametrize(
    "options",
    [
        {"prompts": ["a", " "]},
        {"prompts": pd.DataFrame({"question": ["a"]})},
        {"max_new_tokens": 0},
        {"concurrency": 0},
        {"top_p": 0},
        {"extra_body": {"stream": True}},
    ],
)
def test_bad_input_is_refused_before_any_request(fake, options):
    server = fake()
    with pytest.raises(NblibError):
        ask(at(server), **{"prompts": "a"} | options)
    assert server.paths == []
