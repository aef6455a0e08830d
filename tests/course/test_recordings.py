"""A recorded widget shows what the live one does, in a page with no kernel and no server."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from browser import chromium_page, touch_drag
from PIL import Image
from playwright.sync_api import expect
from predictions import NAMED

from coursekit.course import notebooks, recordings
from coursekit.widgets import recording
from coursekit.widgets.controls import Choice, Point, Slider
from coursekit.widgets.explorer import Explorer

ROOT = Path(__file__).parents[2]
CORNER = [(0.2, 0.2), (0.5, 0.2), (0.8, 0.2), (0.8, 0.5), (0.8, 0.8)]


def small(**options):
    def stage(figure, colour):
        figure.subplots().set(xlim=(0, 1), ylim=(0, 1), ylabel="long\nlabel" * (colour == "blue"))

    def draw(ax, height, colour, spot):
        ax.plot([0, spot[0]], [height, spot[1]], color=colour, linewidth=4)
        return f"{height:g} <b>{colour}</b> {spot}"

    controls = {
        "height": Slider("Height", 0, 1, 0.1, 0.5),
        "colour": Choice("Colour", ["red", "blue"], "red"),
        "spot": Point("Spot", CORNER[0]),
    }
    options = {"stops": {"height": (0, 1), "spot": CORNER}} | options
    return Explorer(stage, draw, controls, "A line", (3, 3), **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    recordings.write_player(folder)
    recording.record(small(), folder / "whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recording, "MAX_GRID", 29)
        recording.record(small(starts=[{"height": 1}]), folder / "lines")
    for name in "whole", "lines":
        (folder / f"{name}.html").write_text(
            '<!doctype html><link rel="stylesheet" href="widgets.css"><script src="widgets.js"></script>'
            f'<div><script src="{name}/frames.js"></script></div><div style="height: 200vh"></div>'
        )
    return folder


@pytest.fixture(scope="module")
def page():
    with chromium_page(375, has_touch=True) as page:
        yield page


def shows(page, text):
    expect(page.locator(".coursekit-readout")).to_have_text(text, timeout=30_000)


def test_each_frame_is_the_live_picture_with_its_caption(folder):
    script = (folder / "whole/frames.js").read_text("utf-8")
    found, live = json.loads(script[script.index("{") : script.rindex("}") + 1]), small()
    stops = recording.stops(live)
    assert stops["height"] == [0, 0.5, 1] and len(found["frames"]) == 3 * 2 * 5
    for setting, stage, picture, text in found["frames"]:
        live.set(**{name: stops[name][i] for name, i in zip(stops, setting, strict=True)})
        layers = found["stages"][stage]["background"], picture
        shown = Image.alpha_composite(
            *(Image.open(folder / "whole" / name).convert("RGBA") for name in layers)
        )
        assert text == live.text
        # The palette's cells are 32 levels wide.
        assert np.abs(np.asarray(shown.convert("RGB"), int) - live.image).max() < 32


def test_keys_reach_any_frame_and_only_those_asked_for_are_loaded(folder, page):
    pictures = set()
    page.on("request", lambda request: request.url.endswith(".png") and pictures.add(request.url))
    page.goto((folder / "whole.html").as_uri())
    shows(page, "0.5 <b>red</b> (0.2, 0.2)")
    assert len(pictures) == 2  # the background, and what moves
    assert "one control" not in page.inner_text(".coursekit-note")
    page.get_by_role("slider", name="Height").press("ArrowRight")
    page.get_by_role("combobox", name="Colour").press("ArrowDown")
    shows(page, "1 <b>blue</b> (0.2, 0.2)")
    for key in "Up", "Left", "Right", "Right", "Right", "Up":  # three of these lead off the path
        page.get_by_role("button", name="Spot").press(f"Arrow{key}")
    shows(page, "1 <b>blue</b> (0.8, 0.5)")
    assert page.evaluate("scrollY") == 0 and page.outside == []


def test_a_finger_moves_sliders_and_handles(folder, page):
    page.goto((folder / "whole.html").as_uri())
    slider, image = page.get_by_role("slider"), page.get_by_role("img")
    slider.tap(position={"x": 3, "y": 10})
    shows(page, "0 <b>red</b> (0.2, 0.2)")
    touch_drag(page.get_by_role("button"), image, (0.99, 0.01))
    shows(page, "0 <b>red</b> (0.8, 0.8)")
    spot, frame = page.get_by_role("button").bounding_box(), image.bounding_box()
    centre = [
        (spot[start] + spot[size] / 2 - frame[start]) / frame[size]
        for start, size in [("x", "width"), ("y", "height")]
    ]
    assert centre == pytest.approx(small().share("spot", (0.8, 0.8)), abs=0.005)


def test_where_one_control_moves_at_a_time_the_others_are_seen_to_go_back(folder, page):
    page.goto((folder / "lines.html").as_uri())
    expect(page.locator(".coursekit-note")).to_contain_text("one control moves at a time")
    slider, menu = page.get_by_role("slider"), page.get_by_role("combobox")
    slider.press("Home")
    menu.select_option(label="blue")
    shows(page, "0.5 <b>blue</b> (0.2, 0.2)")
    expect(slider).to_have_attribute("aria-valuetext", "0.5")
    slider.press("End")  # a further start, from which the menu was recorded too
    shows(page, "1 <b>blue</b> (0.2, 0.2)")
    page.get_by_role("button").press("ArrowRight")
    shows(page, "1 <b>red</b> (0.5, 0.2)")
    expect(menu).to_have_value("0")


def test_a_picture_that_does_not_load_is_reported_and_the_next_one_works(folder, page):
    page.goto((folder / "whole.html").as_uri())
    shows(page, "0.5 <b>red</b> (0.2, 0.2)")
    page.route("**/*.png", lambda route: route.abort(), times=1)
    page.get_by_role("slider").press("End")
    shows(page, re.compile("did not load"))
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "0.5")
    page.get_by_role("slider").press("End")
    shows(page, "1 <b>red</b> (0.2, 0.2)")


def test_a_widget_needs_no_stops_and_wrong_ones_are_named():
    assert len(recording.settings(small(stops={}))) == 11 * 2 * 21
    with pytest.raises(ValueError, match=r"Spot starts at \(0.2, 0.2\)"):
        recording.settings(small(stops={"spot": CORNER[1:]}))
    with pytest.raises(ValueError, match="hieght"):
        small(stops={"hieght": [0]})


def test_the_table_of_predictions_quotes_every_widgets_question_or_answer():
    """drive_widgets.py checks, in each lecture's kernel, that those settings are recorded."""
    seen = set()
    for path in ROOT.glob("notebooks/*.ipynb"):
        cells = notebooks.read(path).cells
        for i, cell in enumerate(cells):
            call = cell.cell_type == "code" and re.search(r"ck\.widgets\.(\w+)", cell.source)
            assert bool(call) == bool(recordings.recording_name(cell, path)), (path.name, i)
            if call:
                text = " ".join(near.source for near in cells[i - 2 : i + 2])
                assert "**Predict.**" in text
                assert not [words for words, _, _ in NAMED[call[1]] if words not in text], call[1]
                seen.add(call[1])
    assert seen == set(NAMED)
