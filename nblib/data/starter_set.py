"""The model-written starter set that ships in ``starter/``."""

from pathlib import Path

from nblib.data.sampling import Row

FOLDER = Path(__file__).with_name("starter")

# Splitting by topic keeps a test prompt from being a translation of a selection prompt.
TOPICS = {
    "selection": (
        *("cooking", "space", "money", "sport", "animals", "computers"),
        *("history", "home", "music", "work", "language", "transport"),
    ),
    "test": (
        *("health", "travel", "weather", "school", "plants", "art"),
        *("family", "physics", "shopping", "society", "books", "geography"),
    ),
}
_SPLIT_OF_TOPIC = {topic: split for split, topics in TOPICS.items() for topic in topics}


def languages(part: str) -> list[str]:
    """The languages of one part of the set, such as ``prompts`` or ``nli``."""
    return sorted(path.stem for path in (FOLDER / part).glob("*.tsv"))


def rows(part: str, language: str) -> list[Row]:
    """One file's rows, with ``id``, ``language`` and, given a topic, ``split``. Empty if absent."""
    if language not in languages(part):
        return []
    text = (FOLDER / part / f"{language}.tsv").read_text(encoding="utf-8")
    header, *lines = (line.split("\t") for line in text.splitlines())
    found = []
    for index, cells in enumerate(lines):
        row: Row = dict(zip(header, (cell.replace("\\n", "\n") for cell in cells), strict=True))
        if "topic" in row:
            row["split"] = _SPLIT_OF_TOPIC[row["topic"]]
        found.append(row | {"id": index, "language": language})
    return found
