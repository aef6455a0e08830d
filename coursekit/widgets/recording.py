"""Recording the frames of a live figure, which the website plays with no kernel."""

import json
from hashlib import sha256
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from coursekit.figures.style import png
from coursekit.widgets.controls import Point, Slider
from coursekit.widgets.explorer import Explorer

MAX_GRID = 600  # combinations; beyond that, one control moves at a time
Setting = tuple[int, ...]  # the number of each control's stop


def stops(explorer: Explorer) -> dict[str, list[Any]]:
    """The values at which each control is recorded."""
    found = {}
    for name, control in explorer.controls.items():
        if isinstance(control, Point):
            low, high = explorer.limits(name)[0]
            across = np.unique([*np.linspace(low, high, 21), control.value[0]])
            values = explorer.stops.get(name, [(x, control.value[1]) for x in across])
        elif isinstance(control, Slider):
            values = sorted([*explorer.stops.get(name, control.options), control.value])
        else:
            values = explorer.stops.get(name, control.options)
        found[name] = list(dict.fromkeys(_value(control, value) for value in values))
    return found


def settings(explorer: Explorer) -> list[Setting]:
    """The combinations of stops to record. The first is the one with which the figure opens."""
    values = stops(explorer)

    def setting(start: Any) -> Setting:
        numbers = []
        for name, control in explorer.controls.items():
            value = _value(control, start.get(name, control.value))
            if value not in values[name]:
                raise ValueError(
                    f"{control.label} starts at {value}, which is not among its stops."
                )
            numbers.append(values[name].index(value))
        return tuple(numbers)

    starts, counts = list(map(setting, [{}, *explorer.starts])), list(map(len, values.values()))
    if prod(counts) <= MAX_GRID:
        others = list(product(*map(range, counts)))
    else:
        others = [
            (*start[:i], stop, *start[i + 1 :])
            for start in starts
            for i, count in enumerate(counts)
            for stop in range(count)
        ]
    return list(dict.fromkeys(starts + others))


def record(explorer: Explorer, folder: Path | str) -> None:
    """Write the pictures, and `frames.js`, which hands their list to player.js."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    explorer.canvas.close()  # a kernel would send every frame to its client
    values, frames = stops(explorer), []
    stages: dict[Any, dict[str, Any]] = {}
    for setting in settings(explorer):
        explorer.set(**{name: values[name][i] for name, i in zip(values, setting, strict=True)})
        background = np.asarray(explorer.background)
        if explorer.figure not in stages:
            stages[explorer.figure] = {
                "number": len(stages),
                "background": _save(Image.fromarray(background), folder),
                "handles": {
                    name: handle | {"path": [explorer.share(name, xy) for xy in values[name]]}
                    for name, handle in explorer.canvas.frame["handles"].items()
                },
            }
        picture = _save(_moving(explorer.image, background), folder)
        frames.append([setting, stages[explorer.figure]["number"], picture, explorer.text])
    controls = []
    for shown in explorer.canvas.controls:
        control: Any = explorer.controls[shown["name"]]
        options = list(map(control.text, values[shown["name"]]))
        controls.append(shown | {"options": options, "slow": False})
    recording = {
        "alt": explorer.alt,
        "names": list(values),
        "controls": controls,
        "whole": len(frames) == prod(map(len, values.values())),
        "stages": list(stages.values()),
        "frames": frames,
    }
    # A script, since a page that is opened from a folder may not fetch JSON.
    script = f"playRecording({json.dumps(recording, separators=(',', ':'))});\n"
    (folder / "frames.js").write_text(script, encoding="utf-8")


def _value(control: Any, value: Any) -> Any:
    """A value as the control itself would give it, without the rounding errors of a linspace."""
    return control.allowed(np.round(value, 9) if isinstance(control, Point | Slider) else value)


def _moving(image: Image.Image, background: Any) -> Image.Image:
    """What differs from the background, in 256 colours. Whole pictures would fill the site."""
    pixels = np.asarray(image.convert("RGBA")).view(np.uint32)
    moving = np.where(pixels != background.view(np.uint32), pixels, 0).view(np.uint8)
    return Image.fromarray(moving).quantize(method=Image.Quantize.FASTOCTREE)


def _save(image: Image.Image, folder: Path) -> str:
    """Name a picture by its content, so that equal ones share a file and none is cached stale."""
    content = png(image)
    name = f"{sha256(content).hexdigest()[:12]}.png"
    (folder / name).write_bytes(content)
    return name
