"""Set the judgements that go beyond LCB's protocol beside it, on LCB's published data.

python benchmarks/judgement.py [--fasttext lid.176.ftz] [--model gpt-4-turbo] [--show 20]
"""

import argparse
from pathlib import Path

from nblib.data.lcb import PUBLISHED_MODELS, prompt_rows, published_replies
from nblib.measure.assess import records_of
from nblib.measure.detect import load_detector
from nblib.measure.expected import prompt_languages
from nblib.measure.metrics import score_records


def compare_verdicts(model: str, fasttext_model: Path | None, show: int) -> None:
    replies = score_records(records_of(published_replies(model)), None, "fasttext", fasttext_model)
    for name, verdict in (("pass", True), ("fail", False)):
        group = [reply for reply in replies.replies if reply["passed"] is verdict]
        counts = (f"{key} {sum(r[key] for r in group)}" for key in ("confused", "echo", "loop"))
        print(f"{model}: of {len(group)} replies that {name} the line rule: {', '.join(counts)}")
    for reply in [reply for reply in replies.replies if reply["passed"] and reply["spans"]][:show]:
        text, (start, end, *_) = reply["completion"], reply["spans"][0]
        print(reply["language"], repr(f"{text[:start][-40:]}⟦{text[start:end]}⟧{text[end:][:20]}"))


def read_prompts() -> None:
    for task in ("monolingual", "crosslingual"):
        rows = [row for row in prompt_rows(task) if row["split"] == "test"]
        found = prompt_languages([row["prompt"] for row in rows], load_detector())
        right = sum(code == row["language"] for code, row in zip(found, rows, strict=True))
        print(f"{task} test prompts: the expected language is found for {right} of {len(rows)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fasttext", type=Path, help="a fastText model; by default lid.176.bin")
    parser.add_argument("--model", choices=PUBLISHED_MODELS, default="gpt-4-turbo")
    parser.add_argument("--show", type=int, default=0, help="print passing replies with a span")
    arguments = parser.parse_args()
    compare_verdicts(arguments.model, arguments.fasttext, arguments.show)
    read_prompts()
