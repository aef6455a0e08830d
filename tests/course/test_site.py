"""The book builds without a warning, and works in a browser without the network."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from browser import chromium_page, touch_drag
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from predictions import NAMED

import coursekit as ck
from benchmarks.interact_peer import make
from coursekit.course import notebooks, recordings, wheel
from coursekit.course.site import build_site
from coursekit.grading.masters.installing import without_address

ROOT = Path(__file__).parents[2]
HOME = "https://example.org/course"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Every page, but only lecture 10's widget: recording them all takes minutes."""
    folder, name = tmp_path_factory.mktemp("site"), recordings.recording_name
    for file in "CNAME", ".git/HEAD", "old.html":  # as an earlier build and its owner left it
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).touch()
    (folder / ".coursekit-site").write_text("old.html")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            recordings,
            "recording_name",
            lambda cell, page: name(cell, page) if page.stem.startswith("10") else None,
        )
        build_site(folder, f"{HOME}/index.html")
    return folder


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def served(site):
    """Below the top of the server, as on GitHub Pages."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}"
        server.shutdown()


@pytest.fixture(scope="module")
def address(site):
    with served(site) as address:
        yield address


def pages(site):
    return [*site.glob("*.html"), *site.glob("[a-z]*/*.html")]


def test_links_lead_somewhere_and_pictures_are_described(site):
    for page in pages(site):
        soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
        for tag in soup.select("a[href], img[src], script[src], link[href]"):
            target = urlsplit(tag.get("href") or tag["src"])
            if target.scheme:
                assert tag.name == "a", f"{page.name} loads {target.geturl()}"
            elif target.path:
                assert (page.parent / unquote(target.path)).exists(), (page.name, target.path)
        assert all(
            len(image["alt"]) > 40 and "_images" not in image["alt"]
            for image in soup.select("article img")
        )


def test_each_notebook_can_be_downloaded_and_no_solution_can(site):
    [package] = site.glob("*.whl")
    steps = BeautifulSoup((site / "install.html").read_text("utf-8"), "html.parser").get_text()
    assert steps.count(f'pip install "{HOME}/{package.name}"') == 3
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("exercises/*.ipynb")]:
        name = path.relative_to(ROOT)
        assert f"_sources/{name.as_posix()}" in (site / name).with_suffix(".html").read_text(
            encoding="utf-8"
        )
        download = (site / "_sources" / name).read_bytes()
        assert json.loads(without_address(download)) == json.loads(path.read_bytes())
        assert f'COURSE_WHEEL = \\"{HOME}/{package.name}\\"'.encode() in download
    marked = {
        p.stem for p in site.rglob("*") if p.is_file() and b"BEGIN SOLUTION" in p.read_bytes()
    }
    assert marked == {"assignments"}  # the guide to the format


def test_a_build_removes_only_what_the_last_one_wrote(site):
    assert (site / "CNAME").exists() and (site / ".git/HEAD").exists()
    assert (site / ".nojekyll").exists()
    assert not (site / "old.html").exists()


def test_the_wheel_holds_no_answer_and_an_installed_copy_builds_the_same_one(site, tmp_path):
    [package] = site.glob("*.whl")
    with zipfile.ZipFile(package) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
        archive.extractall(tmp_path)
    marked = {name for name, content in contents.items() if b"BEGIN SOLUTION" in content}
    assert not [name for name in marked if name.endswith(".ipynb")]
    exams = b"".join(path.read_bytes() for path in ROOT.glob("solutions/exams/*.md"))
    questions = re.findall(rb"(?m)^## (Question .*)", exams)
    shown = b"".join([*contents.values(), *(page.read_bytes() for page in pages(site))])
    assert questions and not [question for question in questions if question in shown]
    for path in [*ROOT.glob("notebooks/*.*"), *ROOT.glob("exercises/**/*.*")]:
        assert f"coursekit/course/material/{path.relative_to(ROOT).as_posix()}" in contents
    code = (
        "from coursekit.course import wheel\n"
        "assert wheel.material().name == 'material'\n"
        "wheel.build_wheel('again')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    with zipfile.ZipFile(tmp_path / "again" / package.name) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == contents


def test_a_master_among_the_exercises_is_not_published(tmp_path, monkeypatch):
    (tmp_path / "exercises").mkdir()
    shutil.copy(ROOT / "solutions/assignment_1_rules.ipynb", tmp_path / "exercises")
    monkeypatch.setattr(wheel, "material", lambda: tmp_path)
    with pytest.raises(ValueError, match=r"assignment_1_rules\.ipynb holds solutions"):
        build_site(tmp_path / "site")
    assert not list(tmp_path.glob("site/*"))


@pytest.mark.parametrize("wrong", ["example.org/course", "https://a.org/?x=1", 'https://a.org/"b'])
def test_a_wrong_address_is_refused(wrong, tmp_path):
    with pytest.raises(ValueError, match="not the address of a site"):
        build_site(tmp_path, wrong)


# The formulas that MathJax cannot read. An unknown command is no error to it, but is set in red.
FAULTY = """async formulas => {
    const faulty = [];
    for (const formula of formulas) {
        const read = await MathJax.tex2mmlPromise(formula.slice(2, -2), {display: formula[1] === "["});
        if (/<merror|mathcolor="red"/.test(read)) faulty.push(formula);
    }
    return faulty;
}"""


def test_no_page_has_an_error_in_its_maths(site, address):
    formulas = set()
    for path in pages(site):
        soup = BeautifulSoup(path.read_text("utf-8"), "html.parser")
        found = {tag.extract().get_text().strip() for tag in soup.select(".math")}
        assert not found or soup.select("script[src*=mathjax]"), path.name
        formulas |= found
        for tag in soup.select("pre, code, script"):
            tag.extract()
        assert not re.findall(r".*(?:\$|\\[a-z]{2,}).*", soup.get_text()), path.name
    wrong = [r"\[\begin{split}a \tag{1}\end{split}\]", r"\(\betta\)", r"\(x^\)"]
    with chromium_page() as page:
        page.goto(f"{address}/search.html")
        page.locator("body[data-ready]").wait_for()
        assert len(formulas) > 1000
        assert page.evaluate(FAULTY, [*sorted(formulas), *wrong]) == wrong


@pytest.mark.slow
def test_every_page_is_typeset_and_fits_a_phone(site, address):
    with chromium_page(375) as page:
        for path in set(pages(site)) - {site / "index.html"}:
            page.goto(f"{address}/{path.relative_to(site).as_posix()}")
            page.locator("body[data-ready]").wait_for()
            assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0, path
            assert not re.search("[$`]", " ".join(page.locator("summary").all_inner_texts())), path
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        page.goto(f"{address}/notebooks/02_fisher_rule.html")
        option = page.locator("#quiz details").first
        option.locator("summary").click()
        assert re.search(r"(Right|Wrong)\.", option.inner_text())


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(ValueError, match="holds other files"):
        build_site(tmp_path)


PAGES = [
    "welcome",
    "notebooks/06_inference",
    "notebooks/12_sample_size_from_data",
    "exercises/05_maximum_likelihood",
    "notebooks/glossary",
    "docs/grading",
    "api",
]


@pytest.mark.parametrize(
    ("width", "scheme"), [pytest.param(1280, "light", marks=pytest.mark.slow), (375, "dark")]
)
def test_pages_fit_render_their_maths_and_pass_axe(width, scheme, address):
    with chromium_page(width) as page:
        page.emulate_media(color_scheme=scheme)
        for name in PAGES:
            page.goto(f"{address}/{name}.html")
            page.locator("body[data-ready]").wait_for()
            assert page.locator("html").get_attribute("data-theme") == scheme
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0, name
            found = Axe().run(page, context="article.bd-article").response["violations"]
            serious = [
                (
                    v["id"],
                    len(v["nodes"]),
                    v["nodes"][0]["html"][:150],
                    v["nodes"][0]["failureSummary"],
                )
                for v in found
                if v["impact"] in ("serious", "critical")
            ]
            assert not serious, name
        assert page.outside == []


def test_search_puts_the_definition_first_and_typesets_its_snippets(address):
    with chromium_page() as page:
        for query, first, snippet in [
            ("odds ratio", "4. The logistic model", "This quotient is called an odds ratio"),
            ("Sherman", "3. Estimating the error", "Sherman"),
            ("kullback-leibler", "12. Sample size from the data", "Kullback–Leibler"),
            ("ck.fit_logistic", "coursekit.fit_logistic", "Python function"),
        ]:
            page.goto(f"{address}/search.html?q={query}")
            best = page.locator("ul.search li").first
            expect(best).to_contain_text(snippet, timeout=60_000)
            assert best.locator("a").inner_text() == first
            page.wait_for_load_state("networkidle")
            expect(page.locator("ul.search")).not_to_contain_text("\\", timeout=60_000)


def test_on_a_phone_the_drawer_closes_the_index_fits_and_a_handle_follows_a_finger(address):
    with chromium_page(375, 740, has_touch=True, is_mobile=True, color_scheme="dark") as page:
        page.goto(f"{address}/genindex.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.goto(f"{address}/notebooks/10_many_classes.html")
        page.locator("body[data-ready]").wait_for()
        page.locator(".secondary-toggle:visible").tap()
        page.locator("dialog[open]").get_by_text("The table of votes").tap()
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(page.locator("#the-table-of-votes > h2")).to_be_in_viewport(timeout=30_000)
        widget = page.locator(".coursekit-recording")
        explorer = ck.widgets.move_a_patient()
        for _, setting, caption in NAMED["move_a_patient"][:3]:
            reach(widget, explorer, setting)
            expect(widget).to_contain_text(caption, timeout=30_000)
        found = Axe().run(page, context=".coursekit-recording").response["violations"]
        assert [violation["id"] for violation in found] == [] and page.outside == []


def reach(widget, explorer, setting):
    """Move the controls in turn, as a reader does."""
    for name, value in setting.items():
        control = explorer.controls[name]
        element = widget.get_by_label(control.label).and_(widget.locator("input, select, button"))
        if isinstance(value, tuple):
            touch_drag(element, widget.locator("img"), explorer.share(name, value))
        elif isinstance(value, str):
            element.select_option(label=value)
        else:
            element.focus()
            for key, sign in ("ArrowLeft", -1), ("ArrowRight", 1):
                for _ in range(int(element.get_attribute("max"))):
                    if sign * (value - float(element.get_attribute("aria-valuetext"))) <= 0:
                        break
                    widget.page.keyboard.press(key)
            assert float(element.get_attribute("aria-valuetext")) == value


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """With every widget. To try a site that is already built, name its folder in SITE."""
    if "SITE" in os.environ:
        return Path(os.environ["SITE"]).resolve()
    build_site(folder := tmp_path_factory.mktemp("whole"))
    return folder


@pytest.mark.slow
def test_the_whole_site_is_under_100_mb(whole):
    assert sum(path.stat().st_size for path in whole.rglob("*")) < 100e6


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_a_reader_can_reach_every_prediction(whole, path):
    cells = [cell for cell in notebooks.read(path).cells if recordings.recording_name(cell, path)]
    with served(whole) as address, chromium_page(has_touch=True, reduced_motion="reduce") as page:
        # Typesetting and icons take most of the time of a load.
        page.route(re.compile("mathjax|fontawesome"), lambda route: route.abort())
        page.goto(f"{address}/notebooks/{path.stem}.html")
        for widget, cell in zip(page.locator(".coursekit-recording").all(), cells, strict=True):
            name = re.search(r"ck\.widgets\.(\w+)", cell.source)[1]
            explorer, readout = make(name), widget.locator(".coursekit-readout")
            stored = cell.outputs[-1].data["text/plain"].split("\n", 1)[1]
            expect(readout).to_have_text(stored, timeout=30_000)
            moved = {}
            for _, setting, caption in NAMED[name]:
                back = {key: explorer.values[key] for key in moved if key not in setting}
                reach(widget, explorer, back | setting)
                expect(readout).to_contain_text(caption, timeout=30_000)
                moved = setting
        assert page.outside == []
