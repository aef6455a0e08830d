"""From a key press to new pixels, in real JupyterLab and Chromium."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import nbformat

import coursekit as ck
from benchmarks.interact_peer import make
from benchmarks.timing import duration, header, row
from coursekit.course import notebooks
from coursekit.widgets.controls import Point

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
PRESSES = 5
# Milliseconds before each press. A slow control draws its next values during the longer pause.
SETTLING, THINKING = 80, 500
# The time from the next such event until a new picture in the cell is decoded and a frame is due.
STOPWATCH = """(cell, event) => {
    const image = () => cell.querySelector(".jp-OutputArea img");
    const [old, source] = [image(), image().src];
    window.lap = new Promise((resolve, reject) => document.addEventListener(event, () => {
        const start = performance.now();
        const watcher = new MutationObserver(async () => {
            if (!image() || (image() === old && image().src === source)) return;
            watcher.disconnect();
            await image().decode();
            requestAnimationFrame(() => resolve(performance.now() - start));
        });
        watcher.observe(cell, {subtree: true, childList: true, attributes: true});
        setTimeout(() => reject(new Error("A key press brought no new picture.")), 20000);
    }, {capture: true, once: true}));
}"""


def steps(control: Any) -> list[int]:
    """Onward to new values, which no cache holds yet, and back only from the end of the range."""
    if isinstance(control, Point):
        return [1] * PRESSES
    place, direction, found = control.position(control.value), 1, []
    for _ in range(PRESSES):
        if not 0 <= place + direction < len(control.options):
            direction = -direction
        place += direction
        found.append(direction)
    return found


def latencies(page: Any, cell: Any, element: Any, control: Any, pause: int) -> list[float]:
    """The seconds from each press on a control to its picture."""
    element.focus()
    laps = []
    for step in steps(control):
        page.wait_for_timeout(pause)
        if isinstance(control.value, str):  # a menu, whose arrow keys JupyterLab may take
            place = element.evaluate("menu => menu.selectedIndex")
            cell.evaluate(STOPWATCH, "input")
            element.select_option(index=place + step)
        else:
            cell.evaluate(STOPWATCH, "keydown")
            page.keyboard.press("ArrowRight" if step > 0 else "ArrowLeft")
        laps.append(page.evaluate("window.lap") / 1000)
    return laps


def run() -> None:
    from browser import chromium_page, run_all, running_course

    names = [
        name
        for name in ck.widgets.__all__
        if name != "Explorer" and callable(getattr(ck.widgets, name))
    ]
    # One kernel serves all: each run of the notebook shows the next widget.
    cells = [
        f"import sys; sys.path.append({str(ROOT)!r})\n"
        "from benchmarks.interact_peer import make, with_interact\n"
        f"names = globals().get('names') or iter({names})\n"
        "name = next(names)",
        "make(name)",
        "with_interact(make(name))",
        "print('Showing', name)",
    ]
    header("Widget", "Control", "Median", "Slowest", "`interact`", "Slowest", "Ratio", "Target")
    ratios = []
    with TemporaryDirectory() as folder, chromium_page(1280, 2000) as page:
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebooks.write(notebooks.normalised(notebook), Path(folder, "course", "widgets.ipynb"))
        with running_course(Path(folder)) as address:
            page.goto(address.replace("welcome.ipynb?", "widgets.ipynb?reset&"))
            ours, theirs = (page.locator(".jp-CodeCell").nth(i) for i in (1, 2))
            for name in names:
                explorer = make(name)
                slow = [control["name"] for control in explorer.canvas.controls if control["slow"]]
                run_all(page)
                page.get_by_text(f"Showing {name}").wait_for()
                theirs.locator(".jp-OutputArea img").wait_for()
                for i, (key, control) in enumerate(explorer.controls.items()):
                    own = ours.get_by_label(control.label).and_(page.locator("input,select,button"))
                    peer = theirs.locator(".noUi-handle, select").nth(i)
                    pause = THINKING if key in slow else SETTLING
                    laps = [
                        latencies(page, cell, element, control, pause)
                        for cell, element in [(ours, own), (theirs, peer)]
                    ]
                    ratios.append(median(laps[1]) / median(laps[0]))
                    times = [duration(summary(lap)) for lap in laps for summary in (median, max)]
                    row(f"`{name}`", f"`{key}`", *times, *verdict(ratios[-1], 3))
    row("The median control", *[""] * 5, *verdict(median(ratios), 4))


def verdict(ratio: float, target: int) -> tuple[str, str]:
    """A ratio and its target, as cells of the table."""
    return f"{ratio:.1f}×", f"{target}×" + ", missed" * (ratio < target)
