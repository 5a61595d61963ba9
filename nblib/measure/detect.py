"""Language detectors: Lingua, which needs no download, and fastText, which LCB uses."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from nblib.errors import NblibError
from nblib.measure.languages import LCB_LANGUAGES, language_code, language_name

DETECTORS = ("lingua", "fasttext")
# Lingua picks from a closed set. LCB's 15 alone would pass Ukrainian as Russian, and all 75 are
# slower and less accurate, so each of these stands guard beside a language that it resembles.
LOOK_ALIKES = ("uk", "nl", "ca", "fa", "mr", "pl")
_FASTTEXT_MIN_PROBABILITY = 0.3  # LCB's threshold


class Detector(ABC):
    """Labels lines of text with their language.

    Attributes:
        name: ``lingua`` or ``fasttext``.
        languages: The codes that it can give.
    """

    name: str
    languages: frozenset[str]

    @property
    @abstractmethod
    def key(self) -> str:
        """An identity for cache keys: detectors with equal keys give equal labels."""

    def detect(self, lines: Sequence[str]) -> list[str | None]:
        """Each line's language code, or None where the detector cannot tell."""
        distinct = list(dict.fromkeys(lines))
        labels = dict(zip(distinct, self._label(distinct), strict=True)) if distinct else {}
        return [labels[line] for line in lines]

    def require(self, languages: Iterable[str]) -> None:
        """Refuse languages in which no line could ever pass."""
        for code in sorted(set(languages) - self.languages):
            raise NblibError(
                f"The {self.name} detector does not know {language_name(code)} ({code}). "
                + self._advice(code)
            )

    def widened(self) -> "Detector":
        """This kind of detector, choosing among every language that it knows."""
        return self

    def _advice(self, code: str) -> str:
        return f"It knows: {', '.join(sorted(self.languages))}."

    @abstractmethod
    def _label(self, lines: list[str]) -> list[str | None]: ...


class _Lingua(Detector):
    name = "lingua"

    def __init__(self, languages: frozenset[str]) -> None:
        from lingua import LanguageDetectorBuilder

        self.languages = languages
        self._codes = {_lingua_languages()[code]: code for code in sorted(languages)}
        self._model = LanguageDetectorBuilder.from_languages(*self._codes).build()

    @cached_property
    def key(self) -> str:
        from importlib.metadata import version

        return f"lingua {version('lingua-language-detector')} {','.join(sorted(self.languages))}"

    def widened(self) -> Detector:
        return _lingua(frozenset(_lingua_languages()))

    def _advice(self, code: str) -> str:
        if code in _lingua_languages():
            return f"Load it with load_detector(languages=[{code!r}])."
        return "Check the code, or try the fasttext detector, which knows 176 languages."

    def _label(self, lines: list[str]) -> list[str | None]:
        found = self._model.detect_languages_in_parallel_of(lines)
        return [None if language is None else self._codes[language] for language in found]


class _FastText(Detector):
    name = "fasttext"

    def __init__(self, path: Path) -> None:
        # The binding itself, since the wrapper's import of numpy is a tenth of a whole run.
        import fasttext_pybind

        self._model = fasttext_pybind.fasttext()
        try:
            self._model.loadModel(str(path))
        except (ValueError, MemoryError) as error:
            raise NblibError(
                f"{path} is not a fastText model. Name lid.176.bin or lid.176.ftz."
            ) from error
        self._path = path
        labels, _ = self._model.getLabels("strict")
        self._codes = {label: label.removeprefix("__label__") for label in labels}
        self.languages = frozenset(self._codes.values())

    @cached_property
    def key(self) -> str:
        import xxhash

        return f"fasttext {xxhash.xxh3_128_hexdigest(self._path.read_bytes())}"

    def _label(self, lines: list[str]) -> list[str | None]:
        # The line end is a token of the model's, so leaving it off would change the scores.
        best = (
            self._model.predict(line.replace("\n", " ") + "\n", 1, 0, "strict") for line in lines
        )
        return [
            self._codes[top[0][1]] if top and top[0][0] > _FASTTEXT_MIN_PROBABILITY else None
            for top in best
        ]


def load_detector(
    name: str = "lingua", model_path: str | Path | None = None, languages: Iterable[str] = ()
) -> Detector:
    """Load a detector, once for each set-up.

    Args:
        name: ``lingua`` or ``fasttext``.
        model_path: A fastText model file. Without one, ``lid.176.bin`` (131 MB) is downloaded.
        languages: Those that the data expects. They join the set that Lingua chooses from.

    Raises:
        NblibError: If the detector is unknown, or does not know one of the languages.
    """
    codes = {language_code(language) for language in languages}
    if name not in DETECTORS:
        raise NblibError(f"Unknown detector {name!r}. Choose {' or '.join(DETECTORS)}.")
    if name == "fasttext":
        path = _fasttext_path(model_path)
        detector = _fasttext(path, path.stat().st_mtime_ns)
    elif model_path:
        raise NblibError(
            "A detector model is for fastText only. Choose the fasttext detector, or leave it out."
        )
    else:
        known = codes & _lingua_languages().keys()
        detector = _lingua(frozenset((*LCB_LANGUAGES, *LOOK_ALIKES, *known)))
    detector.require(codes)
    return detector


def _fasttext_path(model_path: str | Path | None) -> Path:
    if not model_path:
        from nblib.data.downloads import fetch

        return fetch("fasttext/lid.176.bin")
    if not (path := Path(model_path).expanduser()).is_file():
        raise NblibError(f"There is no fastText model at {path}. Check the path.")
    return path.resolve()


@cache
def _fasttext(path: Path, modified: int) -> Detector:
    return _FastText(path)


@cache
def _lingua(languages: frozenset[str]) -> Detector:
    return _Lingua(languages)


@cache
def _lingua_languages() -> dict[str, Any]:
    from lingua import Language

    known = {language.iso_code_639_1.name.lower(): language for language in Language.all()}
    known["no"] = known.pop("nb")
    return known
