"""Chromium, and a JupyterLab started by the course's own command."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium_page(width=1280, height=900, **options):
    """A page that can reach only this machine; `page.outside` lists its attempts to go further."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(90_000)
        page.outside = []

        def refuse(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(re.compile(r"^https?://(?!127\.0\.0\.1|localhost)"), refuse)
        yield page
        browser.close()


@contextmanager
def running_course(scratch, python=sys.executable):
    """Run `coursekit start` on scratch/course, and yield the address that it prints."""
    places = "CONFIG_DIR", "RUNTIME_DIR", "DATA_DIR"
    environment = os.environ | {f"JUPYTER_{name}": str(scratch / name) for name in places}
    environment["PYTHONIOENCODING"] = "utf-8"  # as the log is read
    with socket.create_server(("127.0.0.1", 0)) as free:  # or two tests may both choose 8888
        environment["JUPYTER_PORT"] = str(free.getsockname()[1])
    environment.pop("TQDM_DISABLE", None)  # as it is for a student
    command = [
        python,
        "-c",
        "from coursekit.cli import app; app()",
        "start",
        "course",
        "--no-browser",
    ]
    log = scratch / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=scratch, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 90
        while not (
            found := re.search(
                r"http://127\.0\.0\.1:\d+/\S*token=\w+\s", log.read_text(encoding="utf-8")
            )
        ):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text(
                encoding="utf-8"
            )
            time.sleep(0.2)
        yield found.group().strip()
    finally:
        if sys.platform == "win32" and server.poll() is None:  # there JupyterLab is a child
            for child in psutil.Process(server.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        server.terminate()
        server.wait(30)


def run_all(page):
    """Choose Run All Cells in the open notebook."""
    page.get_by_text(re.compile(r"Python 3.*\| Idle")).wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text("Run All Cells", exact=True).click()


def touch_drag(handle, picture, shares):
    """Drag with a finger to a place in a picture, given as shares of its width and height."""
    picture.evaluate("e => e.scrollIntoView({block: 'center', behavior: 'instant'})")
    start, frame = handle.bounding_box(), picture.bounding_box()
    places = [
        {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        for box, (across, down) in [(start, (0.5, 0.5)), (frame, (0.5, 0.1)), (frame, shares)]
    ]
    screen = handle.page.context.new_cdp_session(handle.page)
    for kind, place in zip(["touchStart", "touchMove", "touchMove"], places, strict=True):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [place]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
