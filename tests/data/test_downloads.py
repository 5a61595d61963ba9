import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from nblib.data import downloads
from nblib.data.downloads import UPSTREAM, Upstream, fetch
from nblib.errors import NblibError

WORDS = b"apple\npear\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback server that stands in for every upstream host."""
    monkeypatch.delenv("NBLIB_DATA", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    served = {}
    monkeypatch.setattr(downloads, "UPSTREAM", served)

    def publish(name, content, sha256=None):
        (tmp_path / "file").write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/file"
        served[name] = Upstream(url, sha256, UPSTREAM[name].extract)

    def stop():
        server.shutdown()
        server.server_close()

    yield SimpleNamespace(publish=publish, stop=stop, file=tmp_path / "file")
    stop()


@pytest.mark.slow
class TestUpstream:
    def test_a_file_is_downloaded_once(self, host, cache_folder):
        host.publish("lcb/words", WORDS, hashlib.sha256(WORDS).hexdigest())
        path = fetch("lcb/words")
        host.stop()
        assert fetch("lcb/words") == path
        assert path.read_bytes() == WORDS
        assert path.is_relative_to(cache_folder)

    def test_a_damaged_copy_is_downloaded_again(self, host):
        host.publish("lcb/words", WORDS, hashlib.sha256(WORDS).hexdigest())
        fetch("lcb/words").write_bytes(b"app")
        assert fetch("lcb/words").read_bytes() == WORDS

    def test_a_wrong_checksum_keeps_nothing(self, host, cache_folder):
        host.publish("lcb/words", b"a login page", hashlib.sha256(WORDS).hexdigest())
        with pytest.raises(NblibError, match="wrong checksum"):
            fetch("lcb/words")
        assert not [path for path in cache_folder.rglob("*") if path.is_file()]

    def test_an_unreachable_host_is_named(self, host):
        host.publish("lcb/words", WORDS)
        host.stop()
        with pytest.raises(NblibError, match=r"Could not reach 127\.0\.0\.1.*NBLIB_DATA"):
            fetch("lcb/words")

    def test_a_removed_file_gives_the_status(self, host):
        host.publish("lcb/words", WORDS)
        host.file.unlink()
        with pytest.raises(NblibError, match="404"):
            fetch("lcb/words")

    @pytest.mark.parametrize(("language", "lines"), [("es", 1000), ("uk", 300)])
    def test_ntrex_is_cut_to_the_lines_in_use(self, host, language, lines):
        host.publish(f"ntrex/{language}.txt", b"".join(b"%d\r\n" % i for i in range(1997)))
        assert fetch(f"ntrex/{language}.txt").read_text().split() == list(map(str, range(lines)))

    def test_xnli_becomes_a_csv_file(self, host):
        pairs = pd.DataFrame({"premise": "sí, claro", "hypothesis": "no", "label": [0, 1, 2] * 830})
        host.publish("xnli/es.csv", pairs.to_parquet())
        pd.testing.assert_frame_equal(pd.read_csv(fetch("xnli/es.csv")), pairs.head(999))


def test_a_local_folder_is_read_in_place_and_never_topped_up(tmp_path, monkeypatch):
    monkeypatch.setenv("NBLIB_DATA", str(tmp_path))
    with pytest.raises(NblibError, match="which has no lcb/words"):
        fetch("lcb/words")
    (tmp_path / "lcb").mkdir()
    (tmp_path / "lcb/words").write_bytes(WORDS)
    assert fetch("lcb/words") == tmp_path / "lcb/words"


def test_an_unknown_name_is_refused():
    with pytest.raises(NblibError, match="no public file"):
        fetch("lcb/wrods")


def test_checksums_match_the_public_copies(public_data):
    pinned = {name: file.sha256 for name, file in UPSTREAM.items() if file.sha256}
    del pinned["fasttext/lid.176.bin"]
    found = {name: hashlib.sha256(fetch(name).read_bytes()).hexdigest() for name in pinned}
    assert found == pinned
