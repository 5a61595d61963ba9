import pytest

from nblib.errors import NblibError
from nblib.fix.serving import serving
from nblib.measure.metrics import summarise
from nblib.params import Params
from nblib.study import Study
from tests import servers
from tests.servers import error

fake = servers.fake
pytestmark = pytest.mark.slow
SPANISH = "La respuesta depende de muchas cosas que conviene explicar con calma."


def test_a_real_server_gives_the_local_models_replies_and_can_judge(tiny_folder):
    folder = str(tiny_folder())
    with serving(folder) as url:
        hosted = f"{folder}@{url}"
        study = Study(Params(n_test=2, max_new_tokens=8, system_prompt="Hola.", judge=hosted))
        prompts = study.prompts("test", "es")
        local, served = (study.further_replies(name, prompts) for name in (folder, hosted))
        verdicts = study.judge(local[:1], local[:1].assign(completion=SPANISH))
        with pytest.raises(NblibError, match="pinned"):
            Study(Params(further_models=[f"other@{url}"])).check()
    assert (
        served["completion"].str.strip("\ufffd ").equals(local["completion"].str.strip("\ufffd "))
    )
    assert set(served["model"]) == set(local["model"]) == {folder}
    assert list(verdicts["outcome"]) == ["unreadable"]  # its weights are random


def test_a_failed_request_is_reported_and_counts_against_no_model(fake, caplog):
    study = Study(Params(n_test=4))
    prompts = study.prompts("test", "es")
    server = fake(lambda prompt, _: error(400) if prompt == prompts["prompt"][2] else SPANISH)
    replies = study.further_replies(f"fake@{server.url}", prompts)
    assert list(summarise(replies).loc[0, ["n", "lpr", "clean"]]) == [3, 100, 100]
    assert set(replies["failed_requests"]) == {1}
    assert "1 of 4 requests failed" in caplog.text


@pytest.mark.parametrize("parameter", ["judge", "further_models"])
def test_endpoints_are_checked_before_any_model_is_opened(fake, parameter):
    server = fake(lambda *_: error(401))
    params = Params(**{parameter: f"fake@{server.url}"}, model="/no/such/model")
    with pytest.raises(NblibError, match="needs a key"):
        Study(params).check()


def test_the_environment_alone_names_no_judge(fake, monkeypatch):
    server, study = fake(), Study(Params())
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    replies = study.prompts("test", "es").assign(completion=SPANISH)
    with pytest.raises(NblibError, match="no judge"):
        study.judge(replies, replies.assign(completion="No."))
    assert server.paths == []


def test_relevance_uses_the_named_encoder(tiny_folder):
    study = Study(Params(n_test=2, relevance_model=str(tiny_folder("bert", is_decoder=False))))
    prompts = study.prompts("test", "es")
    replies = prompts.assign(completion=[prompts["prompt"][0], SPANISH])
    assert list(study.relevance(replies)["relevance"].notna()) == [False, True]
