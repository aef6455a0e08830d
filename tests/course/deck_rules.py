"""What makes a lecture's slides a deck, as far as that can be told without a browser."""

import re

from coursekit.course.slides.outline import WIDGET, read_slides

MAX_TITLE, MAX_WORDS, MAX_SUMMARY_WORDS, MAX_FORMULAS = 62, 60, 110, 2


def numbers_in(text):
    """Decimals, and whole numbers over 10."""
    text = re.sub(r"(?i)lectures? \d+( (to|and) \d+)?", "", text)
    text = re.sub(r"(?<=\d)(,|\{,\})(?=\d{3}\b)", "", text)
    return {float(n) for n in re.findall(r"\d+\.\d+|\d+", text) if "." in n or int(n) > 10}


def words_in(text):
    not_prose = r"(?s)```.*?```|\$\$.*?\$\$|\$.*?\$|!\[.*?\]\(\S+\)|<div.*</div>|<table.*</table>"
    return len(re.findall(r"[A-Za-z]{2,}", re.sub(r"(?m)^\|.*", "", re.sub(not_prose, "", text))))


def _said(cell):
    outputs = cell.get("outputs", [])
    printed = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs]
    return " ".join([cell.source, *printed])


def faults(lecture):
    cells, slides, found = lecture.cells, read_slides(lecture), []
    if not 20 <= len(slides) <= 35:
        found.append(f"{len(slides)} slides, not 20 to 35")
    titles = [slide.title for slide in slides]
    for slide in slides[1:]:
        limit = MAX_SUMMARY_WORDS if slide.title.startswith(("Summary", "After")) else MAX_WORDS
        rules = {
            "has no body": not slide.body.strip(),
            "has no notes": not slide.notes.strip(),
            "repeats a title": titles.count(slide.title) > 1,
            f"has a title of over {MAX_TITLE} characters": len(slide.title) > MAX_TITLE,
            f"has {words_in(slide.body)} words, over {limit}": words_in(slide.body) > limit,
            "has two figures": len(slide.pictures) > 1,
            "has too many formulas": slide.body.count("$$") > 2 * MAX_FORMULAS,
            "has a fold or a whole proof": re.search("<details|∎", slide.body),
        }
        found += [f"{slide.title!r} {fault}" for fault, broken in rules.items() if broken]

    starts = [at for at, cell in enumerate(cells) if "slides" in cell.metadata]
    for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
        lines = cells[start].metadata["slides"]
        typed = " ".join(line for line in lines if not line.removeprefix("- ").startswith("@"))
        named = set(re.findall(r"(?m)^(?:- )?@.* in (\S+)$", "\n".join(lines)))
        near = [*cells[start:end], *(cell for cell in cells if cell.id in named)]
        if unknown := numbers_in(typed) - numbers_in(" ".join(map(_said, near))):
            found.append(f"cell {cells[start].id}: {unknown} is not in the cells of its slides")
        if "$$" in typed:
            found.append(f"cell {cells[start].id}: a formula is typed again; use @formula")

    shown = {slide.widget for slide in slides}
    optional_depth = None
    for at, cell in enumerate(cells):
        if cell.source.startswith("## Quiz"):
            break
        heading = re.match(r"(#+) (.*)", cell.source) if cell.cell_type == "markdown" else None
        if heading and (optional_depth is None or len(heading[1]) <= optional_depth):
            optional_depth = len(heading[1]) if heading[2].endswith("(optional)") else None
        if optional_depth:
            if at in starts:
                found.append(f"cell {cell.id} is optional, and has a slide")
        elif cell.cell_type == "code" and WIDGET.search(cell.source) and at not in shown:
            found.append(f"cell {cell.id}: the widget is on no slide")
        elif "<summary>Answer" in cell.source and at not in starts:
            found.append(f"cell {cell.id}: the folded answer has no slide")
        elif heading and len(heading[1]) == 2 and at not in starts:
            found.append(f"cell {cell.id}: the section starts with no slide")
    return found
