"""What the reference run leaves out about its learned edit: all of LCB's English, and the time.

    python benchmarks/learned_edit.py [english] [time]

`time` fits a profile's edit and tunes its counterpart, each from an empty cache: for `reference`,
and then for `laptop`.
"""

import sys

from timing import report, timed

import nblib
from nblib.data.prompts import load_prompts
from nblib.data.text import load_text
from nblib.fix.checkup import changes, examine
from nblib.fix.repair import hold_out
from nblib.params import load_params
from nblib.study import Study


def english():
    study = Study(load_params("reference"))
    paragraphs = load_text("ntrex", "en", split="test", n=50)
    held_out = hold_out(load_prompts("lcb", "en"), paragraphs, 0, 0)
    before = examine(study.model, held_out, study.answer)
    with nblib.reference_edit().applied(study.model):
        after = examine(study.model, held_out, study.answer)
    print(changes(before, after).round(3).to_string(index=False))


def time():
    for profile in ("reference", "laptop"):
        study = Study(load_params(profile))
        fitting, _ = timed(study.learned_edit)
        tuning, _ = timed(getattr, study, "counterpart")
        work = f"the learned edit for {len(study.targets)} languages"
        report(work, fitting, "tuning a counterpart", tuning)


for name in sys.argv[1:] or ["english", "time"]:
    {"english": english, "time": time}[name]()
