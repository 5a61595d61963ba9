import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nblib.cli import app
from nblib.cli.findings import EXAMPLES_PER_SECTION
from nblib.errors import NblibError

pytestmark = pytest.mark.slow  # Lingua's models take seconds to load

QUESTION = "¿Por qué el cielo es azul durante el día?"
SPANISH = "La atmósfera dispersa la luz azul mucho más que la roja."
ENGLISH = "The atmosphere scatters blue light far more than it does red."
CHINESE = "因为大气散射的蓝光比红光多得多。"
CODE = "```python\n# add all of the values in the list and return them\nprint(sum(values))\n```"
HOSTILE = [
    f"<script>document.title = 'taken'</script> {ENGLISH}",
    f"</bdi><img src=x onerror=\"document.title = 'taken'\"> {ENGLISH}",
    f"=1+1 {ENGLISH}",
    f"\t@SUM(A1) {ENGLISH}",
    f"{{{{ 7 * 7 }}}} \x1b[31m\ud83d {ENGLISH}",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, replies, **fields):
    rows = [fields | (row if isinstance(row, dict) else {"reply": row}) for row in replies]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def run(*arguments):
    return CliRunner().invoke(app, ["score", *arguments], catch_exceptions=False)


def figures(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def verdicts(name):
    run(name, "--details", "details.jsonl")
    return [json.loads(line) for line in Path("details.jsonl").read_bytes().splitlines()]


def test_the_three_formats_give_the_same_figures():
    log = save("log.jsonl", [SPANISH, SPANISH, SPANISH, ENGLISH, "Sí."], language="ES-mx")
    spanish, overall = figures(log)
    assert overall == spanish | {"language": "all"}
    assert [spanish[name] for name in ("n", "skipped", "lpr", "clean")] == [5, 1, 75, 80]
    assert list(spanish)[:11] == [
        *("model", "task", "source", "language", "n", "skipped"),
        *("lpr", "acc", "wpr", "clean", "stray"),
    ]
    assert spanish["lpr_low"] < 75 < spanish["lpr_high"]
    assert spanish["detector"] == "lingua"
    row = next(csv.DictReader(io.StringIO(run(log, "--format", "csv").stdout)))
    assert row == {name: "" if value is None else str(value) for name, value in spanish.items()}
    assert run(log).stdout.splitlines()[2].split()[:4] == ["es", "5", "1", "75.0"]


@pytest.mark.parametrize(
    ("reply", "language", "expected"),
    [
        ("THE PARCEL WILL ARRIVE ON MONDAY MORNING", "en", {"passed": True, "clean": True}),
        ("Hôm nay tôi 在家 nấu cơm cho cả gia đình.", "vi", {"stray": True, "clean": False}),
        ("週末は友達と公園へ行って、サンドイッチをateしました。", "ja", {"confused_text": "ate"}),
        ("週末は家でDIYをして、新しい本棚を作りました。", "ja", {"clean": True}),
        (f"{SPANISH}\n{CODE}", "es", {"clean": True}),
        (f"<think>{ENGLISH}</think>{SPANISH}", "es", {"passed": True, "reasoning_passed": False}),
        ("Sí.", "es", {"skipped": True, "confused": False}),
        (QUESTION, "es", {"echo": True, "clean": False}),
        ("la luz es azul y " * 12, "es", {"loop": True, "clean": False}),
        ("", "es", {"empty": True, "clean": False}),
        ("null", "no", {"empty": False, "language": "no", "completion": "null"}),
    ],
)
def test_a_reply_in_a_csv_file_gets_its_verdict(reply, language, expected):
    prompt = QUESTION if language == "es" else ""
    with Path("log.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Prompt", "Output", "Lang"), (prompt, reply, language)])
    (found,) = verdicts("log.csv")
    assert {name: found[name] for name in expected} == expected


def test_a_prompt_gives_the_language_and_one_without_words_is_counted_aloud():
    rows = [{"prompt": QUESTION, "reply": ENGLISH}, {"prompt": "123", "reply": SPANISH}]
    result = run(save("log.jsonl", rows), "--format", "json")
    found = {row["language"]: (row["n"], row["lpr"]) for row in json.loads(result.stdout)}
    assert found == {"es": (1, 0), "und": (1, None), "all": (2, 0)}
    assert "log.jsonl: no language can be told for line 2" in result.stderr


def test_a_language_beyond_lcb_s_is_scored():
    swedish = "Himlen är blå eftersom luften sprider det blå ljuset mest."
    row = figures(save("log.jsonl", [swedish, ENGLISH]), "--language", "Swedish")[0]
    assert (row["language"], row["lpr"]) == ("sv", 50)


def test_files_are_compared_unless_they_are_pooled():
    before, after = save("v1/log.jsonl", [ENGLISH]), save("v2/log.jsonl", [SPANISH])
    rows = figures(before, after, before, "--language", "es")
    assert {row["model"]: (row["n"], row["lpr"]) for row in rows} == {
        before: (1, 0),
        after: (1, 100),
    }
    assert figures(before, after, "--language", "es", "--model", "both")[-1]["lpr"] == 50


def test_only_the_chosen_metrics_are_given():
    row = figures(save("log.jsonl", [SPANISH], lang="es"), "--metrics", "LPR, acc")[0]
    assert {"lpr", "acc", "wpr", "clean"} & set(row) == {"lpr", "acc"}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--fail-under 75", 0),
        ("--fail-under 75.1", 1),
        ("--fail-under 75 --each-language", 1),
        ("--fail-under 50 --each-language", 0),
        ("--fail-under 75 --fail-metric clean --metrics lpr", 1),
    ],
)
def test_the_exit_status_says_whether_the_bar_was_cleared(options, status):
    rows = [SPANISH, ENGLISH, "", {"reply": CHINESE, "lang": "zh"}]
    result = run(save("log.jsonl", rows, lang="es"), *options.split())
    assert result.exit_code == status
    assert ("Failed: log" in result.stderr) == bool(status)


def test_nothing_to_score_does_not_clear_the_bar():
    result = run(save("log.jsonl", ["", "Sí."], lang="es"), "--fail-under", "0")
    assert result.exit_code == 1
    assert "no reply could be scored" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good.jsonl bare.jsonl", "bare.jsonl: nothing says which language"),
        ("good.jsonl rare.jsonl", "rare.jsonl, line 2: .*does not know Amharic"),
        ("good.jsonl --language Elvish!", "Unknown language"),
        ("good.jsonl --metrics lrp", "Cannot compute lrp"),
        ("good.jsonl --detector-model absent.bin", "no fastText model"),
        ("good.jsonl --report bare.jsonl", "name in .html"),
        ("good.jsonl --report good.jsonl/report.html", "Cannot write"),
        ("good.jsonl --details bare.jsonl", "already exists"),
        ("good.jsonl --details good.jsonl --overwrite", "is an input"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, message):
    save("good.jsonl", [SPANISH], lang="es")
    save("bare.jsonl", [SPANISH])
    save("rare.jsonl", [{"lang": "es"}, {"lang": "am"}, {"lang": "am"}], reply=SPANISH)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(NblibError, match=message):
        run(*arguments.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("flag", "name"), [("--report", "a.html"), ("--details", "a.csv"), ("--details", "a.jsonl")]
)
def test_an_output_that_the_user_wrote_or_changed_needs_overwrite(flag, name):
    command = [save("log.jsonl", [SPANISH], lang="es"), flag, name]
    assert run(*command).exit_code == 0
    written = Path(name).read_bytes()
    for content in (written + b"my note\n", b'{"file": "mine"}\n', b""):
        Path(name).write_bytes(content)
        with pytest.raises(NblibError, match="--overwrite"):
            run(*command)
        assert Path(name).read_bytes() == content
    assert run(*command, "--overwrite").exit_code == run(*command).exit_code == 0
    assert Path(name).read_bytes() == written


def test_text_stays_text_in_a_spreadsheet_and_a_terminal():
    log = save("log.jsonl", HOSTILE, lang="es", model="=cmd\x1b[2J")
    assert [row["completion"] for row in verdicts(log)] == HOSTILE
    for _ in range(2):  # its own earlier file may be replaced
        result = run(log, "--details", "details.csv", "--format", "csv")
    with Path("details.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [*csv.reader(file), *csv.reader(io.StringIO(result.stdout))]
    assert rows[3][-1] == f"'{HOSTILE[2]}"
    assert not [cell for row in rows for cell in row if cell.strip().startswith(("=", "@"))]
    assert run(log).stdout.startswith("=cmd\\x1b[2J\n")


def test_a_report_is_bounded_and_shows_the_rare_language_too():
    rows = [f"{number}. {ENGLISH}" for number in range(300)] + [{"reply": ENGLISH, "lang": "zh"}]
    run(save("log.jsonl", rows, lang="es"), "--report", "new/report.html", "--metrics", "lpr")
    page = Path("new/report.html").read_text(encoding="utf-8")
    assert page.count("<article") == EXAMPLES_PER_SECTION
    assert "Wrong language: 301" in page
    assert "Expected zh" in page


def test_a_report_in_a_browser_marks_faults_and_runs_nothing():
    from playwright.sync_api import sync_playwright

    if not (browser := shutil.which("chromium")):
        pytest.skip("needs chromium")
    rows = [
        *HOSTILE,
        f"<think>Let me think about this.</think>\n\n{SPANISH}\n{ENGLISH}",
        {"reply": "Hôm nay tôi 在家 nấu cơm cho cả gia đình.", "lang": "vi"},
        SPANISH,
    ]
    log = save("log.jsonl", rows, lang="es", model="<b>bold</b>", prompt="<i>" + "x" * 300)
    run(log, "--report", "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": 360, "height": 700}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("report.html").resolve().as_uri())
        assert requests == [address]
        assert page.title() == "Language confusion report"
        assert page.locator("script, img").count() == 0
        cards = page.locator("article")
        assert cards.count() == len(rows) - 1
        assert HOSTILE[0] in cards.first.inner_text()
        assert cards.nth(5).locator("mark").all_inner_texts() == [ENGLISH.rstrip(".")]
        assert cards.last.locator("mark").all_inner_texts() == ["在家"]
        assert "<b>bold</b>" in page.locator("h3").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_command_loads_no_heavy_library_and_writes_utf_8_in_any_locale():
    code = (
        "import atexit, sys; from nblib.cli import main;"
        "atexit.register(lambda: print({'pandas', 'torch', 'scipy'} & set(sys.modules))); main()"
    )
    log = save("log.jsonl", [CHINESE], lang="zh", model="模型")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    lines = subprocess.check_output([sys.executable, "-c", code, "score", log], env=environment)
    assert lines.decode().startswith("模型\n")
    assert lines.endswith(b"set()\n")
