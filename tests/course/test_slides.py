"""Each deck as a lecturer shows it: run in JupyterLab, then stepped through at 1280 × 720."""

from pathlib import Path

import pytest
from browser import chromium_page, running_course
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect
from presenting import ON_SCREEN, handout_faults, present, step_through, touch, wait_for_slide

from coursekit.course import notebooks
from coursekit.course.slides.deck import write_deck

LECTURES = sorted(Path(__file__).parents[2].glob("notebooks/[0-9]*.ipynb"))
WIDGET = """
from coursekit.widgets.controls import Choice, Slider

controls = {"height": Slider("Height", 0, 1, 0.01, 0.5), "colour": Choice("Colour", colours, "red")}
ck.widgets.Explorer(
    lambda figure: figure.subplots(),
    lambda ax, height, colour: str(ax.axhline(height, color=colour).get_color()),
    controls,
    "A line",
)
"""


@pytest.mark.parametrize(
    "path",
    [LECTURES[0], *(pytest.param(path, marks=pytest.mark.slow) for path in LECTURES[1:])],
    ids=lambda path: path.stem,
)
def test_every_slide_fits_and_the_clicker_works_after_each_widget(path, tmp_path):
    deck, _, handout = write_deck(path, tmp_path / "course/slides", pdf=False)
    with chromium_page(1280, 720) as page, running_course(tmp_path) as address:
        present(page, address, deck)
        assert step_through(page, deck) == []
        assert handout_faults(page, handout) == []
        assert page.outside == []


def write_small_deck(folder):
    """Its widget has a slider and a menu, and needs an earlier cell. Its last slide is too long."""
    widget = new_code_cell(WIDGET, metadata={"slides": ["# Move it", "@output"]})
    cells = [
        new_markdown_cell("# A talk\n\nWelcome."),
        new_code_cell("import coursekit as ck\ncolours = ['red', 'blue']"),
        new_markdown_cell("Ask first.", metadata={"slides": ["# Predict", "Which?"]}),
        widget,
        new_markdown_cell("Say goodbye.", metadata={"slides": ["# The end", *["- More"] * 20]}),
    ]
    notebooks.write(notebooks.execute(new_notebook(cells=cells)), folder / "talk.ipynb")
    return write_deck(folder / "talk.ipynb", folder / "course/slides", pdf=False)[0]


@pytest.mark.slow
def test_menus_sliders_notes_leaving_and_stopping(tmp_path):
    deck = write_small_deck(tmp_path)
    with chromium_page(1280, 720) as page:
        handout = deck.with_name("talk-handout.html")
        assert handout_faults(page, handout) == ["slide 4 does not fit in the handout"]
        menus = page.get_by_role("menuitem", name="Run", exact=True)
        with running_course(tmp_path) as address:
            present(page, address, deck)
            [fault] = step_through(page, deck)
            assert fault.startswith("slide 4 is") and fault.endswith("too tall")

            with page.expect_popup() as opened:
                page.keyboard.press("n")
            notes = opened.value
            expect(notes.get_by_text("Say goodbye.")).to_be_visible()
            expect(notes.get_by_text("Welcome.")).to_be_hidden()
            for number in 3, 2:
                notes.keyboard.press("PageUp")
                wait_for_slide(page, number)
            expect(notes.locator(".current .notes")).to_have_text("Ask first.")
            notes.close()

            page.mouse.dblclick(640, 360)  # neither this nor a clicker's B may start an edit
            page.keyboard.press("b")
            page.keyboard.press("Space")
            wait_for_slide(page, 3)
            touch(page, page.locator(f"{ON_SCREEN} input[type=range]"))
            page.keyboard.press("Escape")
            expect(menus).to_be_visible()

            with page.expect_response(
                lambda r: "api/settings" in r.url and "true" in (r.request.post_data or "")
            ):
                page.get_by_title("Toggle Deck").first.click()
            expect(menus).to_be_hidden()
        with running_course(tmp_path) as address:
            page.goto(address)
            page.locator(".jp-Notebook:visible h1").first.wait_for()
            page.get_by_text("| Idle").wait_for()
            expect(menus).to_be_visible()
            expect(page.locator(".jp-Deck")).to_have_count(0)
