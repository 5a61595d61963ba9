"""``nblib score``: how often the replies in a log are in the wrong language."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nblib.cli.common import Overwrite, check_output_file, option, save_text, tell, utf8
from nblib.errors import NblibError

if TYPE_CHECKING:
    from nblib.utils.output_file import OutputFile

Record = dict[str, Any]

_INPUT, _MEASURE, _OUTPUT = "Reading the files", "Measuring", "Output"


def score(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE", help="Replies or chat logs: CSV, TSV, JSON, JSONL, Parquet or xlsx."
        ),
    ],
    language: Annotated[
        str | None,
        option(_INPUT, "XX", "The language of every reply. Default: a column's, or the prompt's."),
    ] = None,
    reply_column: Annotated[
        str | None, option(_INPUT, "NAME", "The column of replies, or a path like result.text.")
    ] = None,
    prompt_column: Annotated[str | None, option(_INPUT, "NAME", "The column of prompts.")] = None,
    language_column: Annotated[
        str | None, option(_INPUT, "NAME", "The column of expected languages.")
    ] = None,
    model: Annotated[
        str | None, option(_INPUT, "NAME", "Pool all the replies under this name.")
    ] = None,
    encoding: Annotated[str, option(_INPUT, "NAME", "The encoding of text files.")] = "utf-8",
    detector: Annotated[
        Literal["lingua", "fasttext"] | None,
        option(_MEASURE, None, "lingua (the default) needs no download; fasttext is LCB's."),
    ] = None,
    detector_model: Annotated[
        Path | None, option(_MEASURE, "PATH", "A fastText model, in place of the 131 MB download.")
    ] = None,
    word_list: Annotated[
        Literal["lcb", "wordfreq"] | None,
        option(_MEASURE, None, "The English words for wpr. Default: lcb with fasttext."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        option(_MEASURE, "LIST", "Compute only these. lpr,acc,wpr is the fastest."),
    ] = None,
    output_format: Annotated[
        Literal["table", "csv", "json"],
        typer.Option("--format", help="How to print the scores.", rich_help_panel=_OUTPUT),
    ] = "table",
    report: Annotated[
        Path | None,
        option(_OUTPUT, "FILE.html", "Show failing replies, with their faults marked."),
    ] = None,
    details: Annotated[
        Path | None, option(_OUTPUT, "FILE", "Save every reply's verdicts, as .csv or .jsonl.")
    ] = None,
    fail_under: Annotated[
        float | None,
        option(_OUTPUT, "N", "Exit with 1 if a model scores under N percent.", min=0, max=100),
    ] = None,
    fail_metric: Annotated[
        Literal["lpr", "acc", "wpr", "clean"], option(_OUTPUT, None, "What --fail-under tests.")
    ] = "lpr",
    each_language: Annotated[
        bool,
        typer.Option(
            "--each-language", help="Apply --fail-under to each language.", rich_help_panel=_OUTPUT
        ),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Measure how often the replies in a log are in the wrong language."""
    from nblib.measure.metrics import METRICS, score_records
    from nblib.show import plain

    report_file = details_file = None
    if report or details:
        from nblib.cli.inputs import list_input_files
        from nblib.utils.output_policy import OutputPolicy

        policy = OutputPolicy(overwrite, list_input_files([*files, detector_model]))
        report_file = check_output_file("--report", report, policy) if report else None
        details_file = check_output_file("--details", details, policy) if details else None
    wanted = [
        name for item in metrics or METRICS for name in item.lower().replace(",", " ").split()
    ]
    wanted += [fail_metric] if fail_under is not None else []
    wanted += ["clean"] if report or details else []  # it is what finds the confused text
    records, notes = _read(
        files,
        model,
        language=language,
        reply_column=reply_column,
        prompt_column=prompt_column,
        language_column=language_column,
        encoding=encoding,
    )
    if {"clean", "echo"} & set(wanted) and not any(record["prompt"] for record in records):
        notes.append("There are no prompts, so a reply that only repeats one is not caught.")
    tell(notes)
    name = detector or ("fasttext" if detector_model else "lingua")
    _check_languages(records, name, detector_model)
    scores = score_records(records, None, name, detector_model, word_list, wanted)
    notes += tell(_language_notes(records, scores.replies))

    typer.echo(utf8(plain.FORMATS[output_format](scores.rows)), nl=False)
    if report or details:
        _save_findings(scores, [str(file) for file in files], notes, report_file, details_file)
    if fail_under is not None and tell(
        _shortfalls(scores.rows, fail_metric, fail_under, each_language), "Failed"
    ):
        raise typer.Exit(1)


def _read(files: list[Path], model: str | None, **options: Any) -> tuple[list[Record], list[str]]:
    """The replies of all the files. One that names no model stands for a model of its own."""
    from nblib.data.replies import read_replies

    distinct = list({file.resolve(): file for file in files}.values())
    stems = Counter(file.stem for file in distinct)
    records: list[Record] = []
    notes = ["A file that is named twice is read once."] if len(distinct) < len(files) else []
    for file in distinct:
        log = read_replies(file, **options)
        if not any(record["language"] or record["prompt"].strip() for record in log.records):
            raise NblibError(
                f"{file}: nothing says which language the replies should be in. Give --language, "
                "or name a column with --language-column or --prompt-column."
            )
        own_name = file.stem if stems[file.stem] == 1 else str(file)
        for record in log.records:
            record["model"] = model or record.get("model") or own_name
        records += log.records
        notes += log.notes
    return records, notes


def _check_languages(records: list[Record], detector: str, detector_model: Path | None) -> None:
    """Refuse a language that the detector lacks, with the first place that asks for it."""
    from nblib.measure.detect import load_detector

    ready = load_detector(detector, detector_model).languages
    firsts = {record["language"]: record for record in reversed(records)}
    for code in sorted(firsts.keys() - ready - {""}):
        record = firsts[code]
        try:
            load_detector(detector, detector_model, [code])
        except NblibError as error:
            raise NblibError(f"{record['file']}, {record['place']}: {error}") from error


def _language_notes(records: list[Record], judged: list[Record]) -> list[str]:
    from nblib.data.tables import some_places
    from nblib.measure.assess import UNDETERMINED

    inferred, unjudged = 0, defaultdict(list)
    for record, reply in zip(records, judged, strict=True):
        if reply["language"] == UNDETERMINED:
            unjudged[reply["file"]].append(reply["place"])
        elif not record["language"]:
            inferred += 1
    notes = [
        f"{file}: no language can be told for {some_places(places)}: counted under "
        f"{UNDETERMINED}, and not judged. See --language."
        for file, places in unjudged.items()
    ]
    if inferred:
        notes.append(
            f"The expected language was read from the prompt, for {inferred:,} of {len(records):,}."
        )
    return notes


def _save_findings(
    scores: Any,
    files: list[str],
    notes: list[str],
    report: OutputFile | None,
    details: OutputFile | None,
) -> None:
    from nblib.cli import findings
    from nblib.show.plain import as_csv, as_json
    from nblib.show.reports import score_report

    if report:
        sections = findings.sections(scores.replies, scores.detector)
        save_text(report, score_report(scores.rows, sections, files, notes))
    if details:
        rows = findings.details(scores.replies)
        is_csv = details.path.suffix.lower() == ".csv"
        # Excel needs the byte-order mark to read UTF-8.
        save_text(details, "\ufeff" + as_csv(rows) if is_csv else as_json(rows, lines=True))


def _shortfalls(rows: list[Record], metric: str, least: float, each_language: bool) -> list[str]:
    """A line for each figure under the bar. A model with nothing to score has not cleared it."""
    found = []
    for row in rows:
        overall, value = row["language"] == "all", row[metric]
        if row["source"] != "all" or not (overall or each_language):
            continue
        name = ", ".join(
            filter(None, (row["model"], row["task"], "" if overall else row["language"]))
        )
        if value is None and overall:
            found.append(f"{name}: no reply could be scored for {metric}.")
        elif value is not None and round(value, 9) < least:
            found.append(f"{name}: {metric} is {value:.2f}, under {least:g}.")
    return found
