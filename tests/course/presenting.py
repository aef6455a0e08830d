"""A lecturer with a clicker, at a deck in JupyterLab."""

import re

from browser import run_all
from playwright.sync_api import expect

from coursekit.course import notebooks

ON_SCREEN = ".jp-Deck .jp-deck-mod-onscreen"
# A key, the step that it makes, and a key that goes back.
KEYS = [("PageDown", 1, "PageUp"), ("PageUp", -1, "Space"), ("Space", 1, "Shift+Space")]
FAULTS = """async cell => {
    await document.fonts.ready;
    await Promise.all([...cell.querySelectorAll("img")].map(image => image.decode().catch(() => {})));
    const all = selector => [...cell.querySelectorAll(selector)];
    const box = part => part.getBoundingClientRect();
    const [slide, footer, title] = [".slide", ".slide-footer", "h1, h2"].map(s => cell.querySelector(s));
    const parts = all(".slide > :not(.slide-footer), mjx-math, table, img, .coursekit-control, .coursekit-readout");
    const texts = all(".slide :is(p, li, td, pre), .coursekit-control, .coursekit-readout");
    const picture = all("img").find(image => box(image).height);
    const stage = cell.querySelector(".coursekit-stage");
    const scale = picture && Math.min(box(picture).width / picture.naturalWidth, box(picture).height / picture.naturalHeight);
    const below = Math.max(...parts.map(part => box(part).bottom)) - 700;
    const beside = Math.max(...[...parts, ...all("pre code")].map(part => box(part).right)) - 1245;
    const cut = all("mjx-container").some(part => part.scrollWidth > part.clientWidth + 4 && part.clientWidth);
    const onTop = document.elementFromPoint(640, 360);
    return Object.entries({
        "does not fill the window": box(slide).top || box(slide).left || box(slide).bottom !== 720 || !cell.contains(onTop),
        "has no title": !title.innerText.trim(),
        "has a title of two lines": title.tagName === "H2" && box(title).height > 70,
        [`is ${Math.round(below)} px too tall`]: below > 0,
        [`is ${Math.round(beside)} px too wide`]: beside > 0,
        "has a formula that is too wide": cut,
        "has small text": texts.some(text => parseFloat(getComputedStyle(text).fontSize) < 20),
        [`shrinks its figure to ${scale?.toFixed(2)}`]: picture && !(scale >= 0.85),
        "has maths that is not set": all("mjx-merror").length || /\\$/.test(all(".slide > :not(pre)").map(p => p.innerText).join()),
        "has handles beside their points": stage && Math.abs(box(stage).width - box(picture).width) > 1,
    }).filter(([, broken]) => broken).map(([fault]) => fault);
}"""
HANDOUT_FAULTS = """slides => slides.flatMap((slide, i) => {
    const edge = slide.getBoundingClientRect();
    const boxes = [...slide.querySelectorAll("*")].map(part => part.getBoundingClientRect());
    const spills = boxes.some(box => box.right > edge.right || box.bottom > edge.bottom);
    const isRaw = [...slide.querySelectorAll("math, :not(pre) > code")].some(part => /\\\\[a-z]/i.test(part.textContent));
    return [spills && "does not fit", isRaw && "shows LaTeX"].filter(Boolean).map(f => `slide ${i + 1} ${f} in the handout`);
})"""


def handout_faults(page, handout):
    """The handout sets its maths in another way than JupyterLab does."""
    page.goto(handout.as_uri())
    return page.locator(".slide").evaluate_all(HANDOUT_FAULTS)


def present(page, address, deck):
    """Follow the steps in docs/teaching.md."""
    page.goto(address.replace("welcome.ipynb?", f"slides/{deck.name}?reset&"))
    title = page.locator(".jp-Notebook .slide h1")
    title.wait_for()
    run_all(page)
    page.get_by_role("button", name="Open the speaker's notes").wait_for(state="attached")
    expect(page.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0, timeout=300_000)
    page.get_by_text(re.compile(r"Python 3.*\| Idle")).wait_for()
    title.click()
    page.get_by_title("Toggle Deck").first.click()
    wait_for_slide(page, 1)


def wait_for_slide(page, number):
    expect(page.locator(f"{ON_SCREEN} .slide-footer")).to_have_text(
        re.compile(rf"· {number}$"), timeout=30_000
    )


def touch(page, control):
    """Use a control as a hand would, and wait for the kernel's new picture."""
    picture = page.locator(f"{ON_SCREEN} .coursekit-stage img")
    before = picture.get_attribute("src")
    box = control.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if control.evaluate("e => e.tagName") == "SELECT":
        control.focus()
        page.keyboard.press("ArrowUp" if control.evaluate("e => e.selectedIndex") else "ArrowDown")
    else:
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x - 60, y - 10, steps=2)
        page.mouse.move(x + 50, y + 10, steps=2)
        page.mouse.up()
    expect(picture).not_to_have_attribute("src", before, timeout=60_000)


def step_through(page, deck, pictures=None):
    """Go from the first slide to the last, using each kind of control. Return what is wrong."""
    cells = notebooks.read(deck).cells
    cells = [cell for cell in cells if cell.metadata.slideshow.slide_type == "slide"]
    shown, found = page.locator(ON_SCREEN), []
    for number, cell in enumerate(cells, start=1):
        wait_for_slide(page, number)
        if cell.cell_type == "code":
            shown.locator(".coursekit-stage img").wait_for()
        if re.search(r"\$.+\$|\$\$", re.sub(r"(?s)```.*?```", "", cell.source)):
            shown.locator("mjx-container").first.wait_for()
        found += [f"slide {number} {fault}" for fault in shown.evaluate(FAULTS)]
        if pictures:
            page.screenshot(path=pictures / f"{number:02}.png")
        kinds = ("input[type=range]", "select", ".coursekit-handle")
        for kind in kinds if cell.cell_type == "code" else ():
            if not (control := shown.locator(kind).first).count():
                continue
            for key, step, back in KEYS:
                touch(page, control)
                page.keyboard.press(key)
                wait_for_slide(page, number + step)
                page.keyboard.press(back)
                wait_for_slide(page, number)
        page.keyboard.press("PageDown" if number % 2 else "Space")
    return found
