"""``nblib reference``."""

from io import BytesIO
from pathlib import Path

from nblib.cli.build import Only, check_study
from nblib.cli.common import Overwrite
from nblib.errors import NblibError
from nblib.resources import is_checkout, resource


def reference(only: Only = None, overwrite: Overwrite = False) -> None:
    """Update book/results/reference from a reference build. For those who publish the book."""
    from nblib.builder import book
    from nblib.builder.chapters import find_chapters
    from nblib.builder.console import step, tell
    from nblib.builder.publish import publish_tables
    from nblib.builder.repository import current_commit, make_tracked_file
    from nblib.params import load_params
    from nblib.reference import FOLDER
    from nblib.show.style import use_style
    from nblib.study import Study
    from nblib.study.beside import headline_figure
    from nblib.study.published import published_scores
    from nblib.utils.output_policy import OutputPolicy

    if not is_checkout():
        raise NblibError(f"This rewrites {FOLDER}: run it from a clone.")
    root, params = resource(), load_params("reference")
    chapters, commit, study = find_chapters(root, only or ()), current_commit(root), Study(params)
    policy, directory = OutputPolicy(overwrite), root / FOLDER
    for path in directory.iterdir():
        if path.suffix in (".csv", ".json", ".png"):
            make_tracked_file(path, policy).check()
    with step("Checking models and data"):
        check_study(params)
    for name in (chapter.name for chapter in chapters):
        tables = book.build_tables(root, params, Path("_build/reference"), [name], policy=policy)
        if "benchmark_by_language" in tables:
            with step("Scoring LCB's published replies"):
                tables["benchmark_published"] = published_scores(study).to_csv(index=False).encode()
        if "methods" in tables:
            make_tracked_file(directory / "edit.json", policy).write(
                study.learned_edit().serialize()
            )
        publish_tables(directory, name, tables, f"nblib reference --only {name}", commit, policy)
        tell(f"Published the tables of {name} in {FOLDER}")
    use_style()
    headline_figure().savefig(image := BytesIO(), format="png", dpi=150)  # for the README
    make_tracked_file(directory / "methods.png", policy).write(image.getvalue())
