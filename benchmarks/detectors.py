"""Compare the default detector with fastText on NTREX's news sentences.

    python benchmarks/detectors.py NTREX_FOLDER --fasttext lid.176.ftz

The folder holds ``<code>.txt`` for LCB's 15 languages and six look-alikes, one sentence a line,
from github.com/MicrosoftTranslator/NTREX (CC BY-SA 4.0). Each sentence is tried whole, and cut to
the shortest line that LCB's protocol would judge. The exit status is 1 if the default detector is
the less accurate on either, or makes more false passes.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

from nblib.measure.detect import load_detector
from nblib.measure.languages import LCB_LANGUAGES
from nblib.measure.protocol import MIN_TOKENS, scored_lines, tokeniser

# Text in the first language, which should not pass as the second.
LOOK_ALIKE_PAIRS = [
    ("uk", "ru"),
    ("ca", "es"),
    ("nl", "de"),
    ("fa", "ar"),
    ("mr", "hi"),
    ("pl", "ru"),
    ("pt", "es"),
    ("es", "pt"),
    ("it", "es"),
    ("ja", "zh"),
    ("zh", "ja"),
]


def read_lines(folder: Path, language: str, short: bool) -> list[str]:
    lines = scored_lines((folder / f"{language}.txt").read_text("utf-8"), language)
    if not short:
        return lines
    gap = "" if language in ("zh", "ja") else " "
    return [gap.join(tokeniser(language)(line)[:MIN_TOKENS]) for line in lines]


def compare(folder: Path, fasttext_model: Path | None, short: bool) -> bool:
    """Print one comparison, and say whether the default detector holds its own."""
    languages = dict.fromkeys([*LCB_LANGUAGES, *(written for written, _ in LOOK_ALIKE_PAIRS)])
    lines = {code: read_lines(folder, code, short) for code in languages}
    print("\nFive-token lines" if short else "\nWhole sentences")
    results = []
    for detector in (load_detector(), load_detector("fasttext", fasttext_model)):
        detector.detect([texts[0] for texts in lines.values()])  # loads the models
        started = time.process_time()
        labels = {code: detector.detect(texts) for code, texts in lines.items()}
        rate = sum(map(len, lines.values())) / (time.process_time() - started)
        right = {code: 100 * labels[code].count(code) / len(labels[code]) for code in LCB_LANGUAGES}
        passes = {f"{a} as {b}": labels[a].count(b) for a, b in LOOK_ALIKE_PAIRS}
        accuracy, false_passes = statistics.mean(right.values()), sum(passes.values())
        tried = sum(len(labels[written]) for written, _ in LOOK_ALIKE_PAIRS)
        print(
            f"{detector.name}: accuracy {accuracy:.2f}%, false passes {false_passes} of {tried}, "
            f"{rate:,.0f} lines a CPU second"
        )
        print("  " + ", ".join(f"{code} {share:.1f}" for code, share in right.items()))
        print("  " + ", ".join(f"{pair} {count}" for pair, count in passes.items()))
        results.append((accuracy, false_passes))
    (accuracy, false_passes), (peer_accuracy, peer_false_passes) = results
    return accuracy >= peer_accuracy and false_passes <= peer_false_passes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ntrex", type=Path)
    parser.add_argument("--fasttext", type=Path, help="a fastText model; by default lid.176.bin")
    arguments = parser.parse_args()
    held = [compare(arguments.ntrex, arguments.fasttext, short) for short in (True, False)]
    sys.exit(0 if all(held) else 1)
