"""Every main chapter teaches in one form, and the teacher's guide agrees with it."""

import re

import pytest

from nblib.builder.workshop_notebooks import minutes
from nblib.resources import resource
from tests.exercise_cells import MAIN_CHAPTERS, PARTS, WRITTEN, exercises_of, tags, telling_lines

each_chapter = pytest.mark.parametrize("chapter", MAIN_CHAPTERS, ids=lambda chapter: chapter.name)
GUIDE = resource("docs/teaching.md").read_text(encoding="utf-8")


@each_chapter
def test_it_has_two_or_three_exercises_of_five_cells(chapter):
    cells, count = chapter.notebook().cells, len(exercises_of(chapter))
    assert count in (2, 3)
    parts = " ".join(next((tag for tag in tags(cell) if tag in PARTS), "-") for cell in cells)
    assert set(parts.replace(" ".join(PARTS), "").split()) == {"-"}
    for place, one in enumerate(exercises_of(chapter), start=1):
        assert f"Exercise {int(chapter.name[:2])}.{place}: " in one.exercise
        assert one.stub.splitlines()[0] == one.solution.splitlines()[1]
        assert one.hint.startswith(":::{admonition} Hint\n:class: hint dropdown\n")
        assert one.check == f'check("{one.name}", globals())'


@each_chapter
def test_solutions_fold_under_their_label_and_stubs_do_not(chapter):
    for cell in chapter.notebook().cells:
        if "solution" in tags(cell):
            assert "hide-input" in tags(cell) and cell.metadata.jupyter.source_hidden
            assert set(cell.metadata.mystnb.values()) == {"Solution"}
        if "stub" in tags(cell):
            assert cell.metadata == {"tags": ["stub"]}


@each_chapter
def test_its_objectives_give_a_time_that_covers_the_exercises(chapter):
    opening = chapter.notebook().cells[0].source
    assert ":::{admonition} In this chapter\n:class: tip\nYou will learn to\n\n- " in opening
    spent = sum(int(re.search(r"\((\d+) minutes\)", e.exercise)[1]) for e in exercises_of(chapter))
    assert f"of which the exercises take {spent}." in opening
    assert spent < minutes(chapter)


@each_chapter
def test_it_uses_each_function_and_gives_no_solution_away(chapter):
    cells = chapter.notebook().cells
    text = "\n".join(cell.source for cell in cells if "solution" not in tags(cell))
    assert [
        line for e in WRITTEN.values() for line in telling_lines(e.solution) if line in text
    ] == []
    code = "\n".join(c.source for c in cells if c.cell_type == "code" and not tags(c))
    assert [e.name for e in exercises_of(chapter) if not re.search(rf"\b{e.name}\b", code)] == []


@each_chapter
def test_the_guide_lists_it_with_its_time_and_its_exercises(chapter):
    names = ", ".join(f"`{one.name}`" for one in exercises_of(chapter))
    assert re.search(rf"\| {int(chapter.name[:2])}\. .+ \| {minutes(chapter)} \| {names} \|", GUIDE)


@pytest.mark.parametrize(("plan", "length"), [("90 minutes", 90), ("Half a day", 240)])
def test_a_plan_adds_up_and_gives_each_chapter_its_time(plan, length):
    section = GUIDE.split(f"### {plan}\n")[1].split("\n#")[0]
    clock, taught = 0, 0
    for hours, past, slot, what in re.findall(r"\| (\d):(\d\d) \| (\d+) \| (.+) \|", section):
        assert 60 * int(hours) + int(past) == clock
        clock += int(slot)
        if number := re.match(r"Chapter (\d+)", what):
            assert int(slot) == minutes(MAIN_CHAPTERS[int(number[1]) - 1])
            taught += 1
    assert clock == length and taught >= 3
