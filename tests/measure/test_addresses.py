"""Nothing here opens a connection: these are the rules that come before one."""

import pytest

from nblib.errors import NblibError
from nblib.measure.addresses import Endpoint, is_hosted


@pytest.fixture(autouse=True)
def openai_key(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")


@pytest.mark.parametrize(
    ("text", "name", "url"),
    [
        ("llama3:8b@http://localhost:11434/v1/", "llama3:8b", "http://localhost:11434/v1"),
        (
            "@cf/model@2@HTTPS://A.example/v1/chat/completions",
            "@cf/model@2",
            "https://a.example/v1",
        ),
        ("m@http://[::1]:8000/v1", "m", "http://[::1]:8000/v1"),
    ],
)
def test_name_at_url(text, name, url):
    endpoint = Endpoint.parse(text)
    assert (endpoint.name, endpoint.url) == (name, url)


@pytest.mark.parametrize(
    "text",
    [
        "m@https://me:hunter2@a.example/v1",
        "m@https://hunter2@a.example/v1",
        "m@https://a.example/v1?key=hunter2",
        "m@https://a.example/v1#hunter2",
        "m@https://me:hunter2/v1",
        "m@me:hunter2@a.example",
        "m@ftp://a.example/hunter2",
        "https://a.example/hunter2",
        "@https://a.example/hunter2",
    ],
)
def test_a_faulty_url_is_refused_without_being_repeated(text):
    assert is_hosted(text)
    with pytest.raises(NblibError, match="URL") as caught:
        Endpoint.parse(text)
    assert "hunter2" not in str(caught.value)


def test_ids_and_folders_are_not_hosted(tmp_path):
    (folder := tmp_path / "step@100").mkdir()
    assert not is_hosted(str(folder))
    assert not is_hosted("org/model")


@pytest.mark.parametrize(
    ("url", "gets_it"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://localhost:8000/v1", True),
        ("http://127.0.0.1:8000/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://myapi.openai.com/v1", False),
        ("http://localhost.example/v1", False),
        ("https://a.example/v1", False),
    ],
)
def test_who_gets_the_openai_key(url, gets_it):
    assert Endpoint("m", url).key() == ("sk-for-openai" if gets_it else "")


def test_openai_base_url_pairs_the_key_with_one_server(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example.org/v1")
    assert Endpoint("m", "https://gateway.example.org/v2").key() == "sk-for-openai"
    assert Endpoint("m", "https://gateway.example/v1").key() == ""
    assert Endpoint("m", "http://gateway.example.org/v1").key() == ""


def test_a_hosts_own_key_goes_to_that_host_alone(monkeypatch):
    monkeypatch.setenv("NBLIB_KEY_API_A_EXAMPLE", " own\n")
    monkeypatch.setenv("NBLIB_KEY_LOCALHOST", "here")
    monkeypatch.setenv("NBLIB_KEY_GPU__BOX", "office")
    assert Endpoint("m", "https://api.a.example/v1").key() == "own"
    assert Endpoint("m", "https://api-a.example/v1").key() == ""
    assert Endpoint("m", "http://localhost/v1").key() == "here"
    assert Endpoint("m", "http://gpu-box:8000/v1").key() == "office"
    with pytest.raises(NblibError, match="unencrypted"):
        Endpoint("m", "http://api.a.example/v1").key()


def test_a_key_that_no_header_can_carry_is_refused_unseen(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“hunter2”")
    with pytest.raises(NblibError, match="OPENAI_API_KEY") as caught:
        Endpoint("m", "http://localhost/v1").key()
    assert "hunter2" not in str(caught.value)
