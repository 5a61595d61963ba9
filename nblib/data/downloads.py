"""Public files: from the folder that ``NBLIB_DATA`` names, or else from their upstream homes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from nblib.cache import cache_root, digest, replacing
from nblib.errors import NblibError
from nblib.progress import progress

_GITHUB = "https://raw.githubusercontent.com"
_LCB = f"{_GITHUB}/for-ai/language-confusion/0cfdbb4a64502648938c456b2fa9689968f22298"
_MABSA = f"{_GITHUB}/swaggy66/M-ABSA/cb3121a91b23bde670762f1d7a57d3f5f0c6bbbb/data/laptop"
_NTREX = f"{_GITHUB}/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf"
_XNLI = (
    "https://huggingface.co/datasets/facebook/xnli/resolve/b8dd5d7af51114dbda02c0e3f6133f332186418e"
)
_TIMEOUT_SECONDS = 30
_MEGABYTE = 2**20

_LCB_FILES = {
    "test_sets.zip": "3425337489fa65ff15d977e981e9748c86ce8e88ef0f4457ecdb4a65d8702712",
    "words": "1ec8230beef2a7c955742b089fc3cea2833866cf5482bf018d7c4124eef104bd",
}
LCB_MODELS = {
    "command-r-base": "f8e7774752f7adb4e0dd98aa7b13d33f91a5d202a10c7c53dfe1c753bdd9b5d5",
    "command-r-plus": "1b68197c0f73a0ee824209d26a55be505a35374b8dd67b813ec95e1bc7cd579c",
    "gpt-4-turbo": "dadadd65ac5bed7003e3de3d7778f5cca30ed7238be9d0acbd2d0f573da35bf4",
    "llama-2-instruct": "14cf6be569ebce1db2ed853b4c745ea7bd1ca345907fbc8a3b743315ddd7ffbd",
    "llama-3-instruct": "79bebb3235b1cd5db4c7ec98735ff7f842bb0e6d8de02647dc72b702acc8e700",
}
MABSA_LANGUAGES = {
    "de": "93e29352dba14b33eec751240b0ced41dd937c598b3b260bf5f3b65451570a29",
    "en": "9b80e1a65d46459b8ee34f32058938b18ddfc9c6b5c992cb00c776491b283770",
    "es": "79433e1f7af45b39fedb3df3553c1e45da98d6336d0123eb7a66351202ed6927",
    "fr": "08ad8215e84658aff5d201b0f29a340604dea7f089fdcfc250b8f662cc3febbe",
    "ja": "6e6745f7b39b2650fcf37a2c466696e6552b2dcfa130cfd3014d8c3ba645d21a",
    "zh": "1d0692e974ea788d297b9fcbbbbd1a774e66b012780f69abe4ada283ceda34ca",
}
NTREX_LANGUAGES = {
    "ar": "ref.arb",
    "ca": "ref.cat",
    "de": "ref.deu",
    "en": "src.eng",
    "es": "ref.spa",
    "fa": "ref.fas",
    "fr": "ref.fra",
    "hi": "ref.hin",
    "id": "ref.ind",
    "it": "ref.ita",
    "ja": "ref.jpn",
    "ko": "ref.kor",
    "mr": "ref.mar",
    "nl": "ref.nld",
    "pl": "ref.pol",
    "pt": "ref.por",
    "ru": "ref.rus",
    "tr": "ref.tur",
    "uk": "ref.ukr",
    "vi": "ref.vie",
    "zh": "ref.zho-CN",
}
XNLI_LANGUAGES = ("ar", "de", "en", "es", "fr", "hi", "ru", "tr", "vi", "zh")
_NTREX_LOOK_ALIKES = ("ca", "fa", "mr", "nl", "pl", "uk")


@dataclass(frozen=True)
class Upstream:
    """Where a file comes from.

    Attributes:
        url: Its address, pinned to a commit where the host has commits.
        sha256: The checksum of the download, where we have seen the whole file.
        extract: Turns the download into the bytes of the file that we use.
    """

    url: str
    sha256: str | None = None
    extract: Callable[[Path], bytes] | None = None


def _first_lines(count: int) -> Callable[[Path], bytes]:
    return lambda path: b"".join(line + b"\n" for line in path.read_bytes().splitlines()[:count])


def _xnli_rows(path: Path) -> bytes:
    import pandas as pd

    return pd.read_parquet(path).head(999).to_csv(index=False).encode()


UPSTREAM = {
    "fasttext/lid.176.bin": Upstream(
        "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin",
        "7e69ec5451bc261cc7844e49e4792a85d7f09c06789ec800fc4a44aec362764e",
    ),
    **{f"lcb/{name}": Upstream(f"{_LCB}/{name}", sha256) for name, sha256 in _LCB_FILES.items()},
    **{
        f"lcb/outputs/{model}.csv": Upstream(f"{_LCB}/outputs/{model}.csv", sha256)
        for model, sha256 in LCB_MODELS.items()
    },
    **{
        f"mabsa/{code}/test.txt": Upstream(f"{_MABSA}/{code}/test.txt", sha256)
        for code, sha256 in MABSA_LANGUAGES.items()
    },
    "ntrex/DOCUMENT_IDS.tsv": Upstream(f"{_NTREX}/DOCUMENT_IDS.tsv", extract=_first_lines(1000)),
    **{
        f"ntrex/{code}.txt": Upstream(
            f"{_NTREX}/NTREX-128/newstest2019-{file}.txt",
            extract=_first_lines(300 if code in _NTREX_LOOK_ALIKES else 1000),
        )
        for code, file in NTREX_LANGUAGES.items()
    },
    **{
        f"xnli/{code}.csv": Upstream(
            f"{_XNLI}/{code}/validation-00000-of-00001.parquet", extract=_xnli_rows
        )
        for code in XNLI_LANGUAGES
    },
}
_checked: dict[Path, int] = {}  # the size of each download that this process has verified


def fetch(name: str) -> Path:
    """The local path of a public file, downloaded on first use.

    Args:
        name: Its path as laid out under ``NBLIB_DATA``, such as ``lcb/words``. While that variable
            is set, the file is read from there and nothing is downloaded.

    Raises:
        NblibError: If the name is unknown, or the file is missing, unreachable or corrupt.
    """
    if name not in UPSTREAM:
        raise NblibError(f"There is no public file named {name!r}.")
    upstream = UPSTREAM[name]
    if folder := os.environ.get("NBLIB_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise NblibError(
                f"NBLIB_DATA is set to {folder}, which has no {name}. Put the file there, or unset "
                f"NBLIB_DATA to download it from {upstream.url}."
            )
        return path
    # Named by its address, so that moving a pin never finds the old file.
    path = cache_root() / "downloads" / digest(upstream.url) / Path(name).name
    if upstream.extract is None:
        # Checking the sum of fastText's model takes longer than scoring a small file.
        if not path.is_file() or _checked.get(path) != path.stat().st_size:
            _checked[path] = _download(name, upstream, path).stat().st_size
    elif not path.is_file():
        whole = _download(name, upstream, path.with_name("upstream"))
        with replacing(path) as temporary:
            temporary.write_bytes(upstream.extract(whole))
    return path


def _download(name: str, upstream: Upstream, path: Path) -> Path:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")  # its notices would put cache paths into the book
    advice = (
        f"Try again, or save the file as {name} in a folder and set NBLIB_DATA to that folder "
        "(docs/data.md gives its layout)."
    )
    with progress(f"Downloading {name}, MB", None) as advance:
        # pooch calls update once for each chunk.
        meter = SimpleNamespace(update=lambda _: advance(1), reset=lambda: None, close=lambda: None)
        downloader = pooch.HTTPDownloader(meter, _MEGABYTE, timeout=_TIMEOUT_SECONDS)
        try:
            pooch.retrieve(upstream.url, upstream.sha256, path.name, path.parent, None, downloader)
        except requests.HTTPError as error:
            raise NblibError(f"Could not download {name}: {error}. {advice}") from error
        except requests.RequestException as error:
            host = urlsplit(upstream.url).netloc
            raise NblibError(
                f"Could not reach {host} to download {upstream.url}. {advice}"
            ) from error
        except ValueError as error:
            raise NblibError(
                f"The download of {upstream.url} has the wrong checksum, and was not kept. {advice}"
            ) from error
    return path
