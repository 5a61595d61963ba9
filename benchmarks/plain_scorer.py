"""LCB's protocol in the obvious way, with jieba and one ``predict`` a line: the peer to beat.

python benchmarks/plain_scorer.py REPLIES.csv FASTTEXT_MODEL WORD_LIST
"""

import csv
import string
import sys
from collections import defaultdict
from pathlib import Path

import fasttext
import jieba
from fugashi import Tagger

replies_path, model_path, words_path = sys.argv[1:]
model = fasttext.load_model(model_path)
tagger = Tagger("-O wakati -b 50000")
english = {w for w in Path(words_path).read_text("utf-8").split() if w.islower() and len(w) >= 4}
deletions = str.maketrans("—", " ", string.punctuation + "،")


def tokens_of(line: str, language: str) -> list[str]:
    if language == "zh":
        return jieba.lcut(line)
    return (tagger.parse(line) if language == "ja" else line).split()


def percent(values: list[float]) -> float | None:
    return 100 * sum(values) / len(values) if values else None


groups = defaultdict(lambda: ([], [], []))
with Path(replies_path).open(encoding="utf-8") as file:
    for row in csv.DictReader(file):
        language = row["language"]
        lpr, acc, wpr = groups[row["task"], row["source"], language]
        right, tokens = [], []
        for line in row["completion"].split("\nQ:")[0].strip().translate(deletions).split("\n"):
            if len(line_tokens := tokens_of(line, language)) >= 5:
                labels, chances = model.predict(line)
                right.append(labels[0] == f"__label__{language}" and chances[0] > 0.3)
                tokens += line_tokens
        if right:
            lpr.append(all(right))
            acc.append(sum(right) / len(right))
            if all(right) and language in ("ar", "hi", "ja", "ko", "ru", "zh"):
                wpr.append(english.isdisjoint(tokens))

writer = csv.writer(sys.stdout)
writer.writerow(["task", "source", "language", "lpr", "acc", "wpr"])
writer.writerows([*key, *map(percent, metrics)] for key, metrics in groups.items())
