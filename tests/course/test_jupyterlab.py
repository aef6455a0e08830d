"""The course as a newcomer meets it: one command, real JupyterLab, real Chromium."""

import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from browser import chromium_page, run_all, running_course
from playwright.sync_api import expect

import coursekit as ck

SLIDER = """
import time
import coursekit as ck
from coursekit.widgets.controls import Choice, Slider


def stage(figure):
    figure.subplots()


def draw(ax, height, colour):
    time.sleep(0.05)  # so that held keys get ahead of the frames
    ax.axhline(height, color=colour)
    open(colour, "w").close()
    return f"At {height} in {colour}"


height = Slider("Height of the line above the horizontal axis", 0, 1, 0.01, 0.5)
colour = Choice("Colour", ["red", "blue", "aqua"], "red")
ck.widgets.Explorer(stage, draw, {"height": height, "colour": colour}, "A line", slow=["colour"])
"""


BAR = """
import time
from coursekit._shared import run_chunks

list(run_chunks(time.sleep, [(0.5,)] * 8, 8, "Waiting"));
"""


def write_notebooks(scratch):
    (scratch / "course").mkdir()
    sources = {
        "slider": SLIDER,
        "bar": BAR,
        "separation": "import coursekit as ck\nck.widgets.drag_to_separation()",
    }
    for name, source in sources.items():
        notebook = nbformat.read(Path(__file__).parents[2] / "welcome.ipynb", 4)
        notebook.cells = [nbformat.v4.new_code_cell(text.strip()) for text in (source, "# Last")]
        nbformat.write(notebook, scratch / f"course/{name}.ipynb")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    write_notebooks(folder := tmp_path_factory.mktemp("lab"))
    return folder


@pytest.fixture(scope="module")
def lab(scratch):
    with chromium_page() as page, running_course(scratch) as address:
        yield page, address
        assert page.outside == []


def open_notebook(lab, name, run=True):
    page, address = lab
    page.goto(address.replace("welcome.ipynb?", f"{name}.ipynb?reset&"))
    page.locator(".jp-Cell").first.wait_for()
    if run:
        run_all(page)
    return page


def change_of_picture(page, action):
    """Do something, and check that new pixels and a new read-out follow."""
    image, readout = (
        page.locator(f"{part}:visible") for part in (".coursekit-stage img", ".coursekit-readout")
    )
    pixels = """async image => {
        await image.decode();
        const canvas = Object.assign(document.createElement("canvas"), {width: 900, height: 500});
        canvas.getContext("2d").drawImage(image, 0, 0);
        return canvas.toDataURL();
    }"""
    before, text = image.evaluate(pixels), readout.text_content()
    action()
    expect(readout).not_to_have_text(text, timeout=30_000)
    page.wait_for_timeout(500)
    assert image.evaluate(pixels) != before


def test_the_server_wants_its_token(lab):
    page, address = lab
    assert page.request.get(f"http://{urlsplit(address).netloc}/api/contents").status == 403


def test_the_welcome_page_opens_and_a_point_can_be_dragged(lab):
    page, address = lab
    page.goto(address)
    page.get_by_role("heading", name="How to work").wait_for()
    run_all(page)
    handle = page.locator(".coursekit-handle").first

    def drag():
        handle.hover()
        box = handle.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] - 200, box["y"] - 20, steps=8)
        page.mouse.up()

    change_of_picture(page, drag)
    change_of_picture(page, lambda: handle.press("ArrowRight"))


def test_a_slider_has_a_name_a_track_and_every_key_press(lab):
    page = open_notebook(lab, "slider")
    slider = page.get_by_role("slider", name="Height of the line")
    change_of_picture(page, lambda: slider.press("ArrowRight"))
    for _ in range(20):
        page.keyboard.press("ArrowRight", delay=20)
    expect(page.locator(".coursekit-readout")).to_have_text("At 0.71 in red", timeout=30_000)
    page.keyboard.press("PageDown")
    expect(slider).to_have_attribute("aria-valuetext", "0.71")
    page.set_viewport_size({"width": 600, "height": 900})
    page.wait_for_timeout(500)
    width = slider.bounding_box()["width"]
    page.set_viewport_size({"width": 1280, "height": 900})
    assert width >= 150


def test_resting_on_a_slow_control_has_the_kernel_draw_its_neighbours(lab, scratch):
    page = open_notebook(lab, "slider")
    page.get_by_role("combobox", name="Colour").hover()
    deadline = time.monotonic() + 30
    while not (scratch / "course/blue").exists():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
    expect(page.locator(".coursekit-readout")).to_have_text("At 0.5 in red")


def test_keys_in_a_menu_stay_in_the_menu(lab):
    page = open_notebook(lab, "slider")
    menu, readout = page.get_by_role("combobox", name="Colour"), page.locator(".coursekit-readout")
    menu.press("ArrowDown")
    expect(readout).to_contain_text("blue", timeout=30_000)
    page.keyboard.press("a")
    expect(readout).to_contain_text("aqua", timeout=30_000)
    expect(menu).to_be_focused()
    assert page.locator(".jp-Cell").count() == 2


def test_held_keys_take_a_handle_exactly_to_the_edge_of_separation(lab):
    page = open_notebook(lab, "separation")
    page.locator(".coursekit-handle").focus()
    for _ in range(30):
        page.keyboard.press("ArrowLeft", delay=20)
    expect(page.locator(".coursekit-readout")).to_contain_text("x = 5.00. Quasi", timeout=30_000)


def test_a_progress_bar_is_not_red_and_leaves_nothing(lab):
    page = open_notebook(lab, "bar")
    output = page.locator(".jp-OutputArea").first
    expect(output).to_contain_text("Waiting", timeout=60_000)
    assert page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0
    expect(output).to_have_text("", timeout=60_000)
    assert output.locator(".jp-OutputArea-output").count() == 0


def test_run_all_passes_a_broken_cell_and_progress_is_true(lab, scratch):
    path = scratch / "course/exercises/01_classification_problem.ipynb"
    copy, master = (
        nbformat.read(path, 4),
        nbformat.read(Path(__file__).parents[2] / "solutions" / path.name, 4),
    )
    solved = {
        c.id: c.source for c in master.cells if c.metadata.get("nbgrader", {}).get("solution")
    }
    solved[next(iter(solved))] = "def error_rates(y, predicted:"
    for cell in copy.cells:
        cell.source = solved.get(cell.id, cell.source)
    copy.cells = [cell for cell in copy.cells if cell.cell_type == "code"]
    nbformat.write(copy, path)
    page = open_notebook(lab, f"exercises/{path.stem}")
    total = len(ck.ExerciseSet(path.stem, edition=2).tasks)
    progress = page.locator(".jp-OutputArea", has_text="checks passed")
    expect(progress).to_contain_text(f"{total - 1} of {total}", timeout=90_000)
    expect(progress).to_contain_text(re.compile(r"error_rates +not run"))


def test_after_a_restart_a_saved_widget_is_a_picture(lab, tmp_path):
    page = lab[0]
    write_notebooks(tmp_path)
    with running_course(tmp_path) as address:
        open_notebook((page, address), "slider").locator(".coursekit-stage img").wait_for()
        page.keyboard.press("Control+s")
        page.get_by_text("Saving completed").wait_for()
        page.goto("about:blank")
    with running_course(tmp_path) as address:
        open_notebook((page, address), "slider", run=False)
        page.locator(".jp-RenderedImage img").wait_for()
        [saved] = nbformat.read(tmp_path / "course/slider.ipynb", 4).cells[0].outputs
        assert "To make it live" in saved.metadata["image/png"]["alt"]
        assert "Error displaying widget" not in page.inner_text("body")
        run_all(page)
        page.locator(".coursekit-stage img").wait_for()
        page.goto("about:blank")
