"""The lines of a slide that quote the lecture, such as `@formula 2` and `@output`."""

import re
import textwrap

from nbformat import NotebookNode

from coursekit.grading.masters.master import text_of

REFERENCE = re.compile(
    r"@(?P<kind>formula|table|list|text|code|output)"
    r"(?: (?P<number>[1-9]\d*)(?P<part>[a-z])?)?"
    r"(?: '(?P<first>.+?)'(?: to '(?P<last>.+?)')?)?"
    r"(?: in (?P<cell>[\w-]+))?"
)
BLOCKS = {
    "formula": r"(?s)\$\$(.+?)\$\$",
    "table": r"(?m)(?:^\|.*\n?)+",
    "list": r"(?m)(?:^(?:-|\d+\.) .*\n?)+",
    "code": r"(?ms)^```(\w*)\n(.*?)\n```",
}


def referred_cell(reference: re.Match[str], cells: list[NotebookNode], at: int) -> NotebookNode:
    """The cell that a reference names; otherwise its own, or for code the next that has some."""
    kind = reference["kind"]
    if reference["cell"]:
        found = [cell for cell in cells if cell.get("id") == reference["cell"]]
    elif kind == "output":
        found = [cell for cell in cells[at:] if cell.get("outputs")]
    elif kind == "code":
        found = [cell for cell in cells[at:] if cell.cell_type == "code" or "```" in cell.source]
    else:
        found = [cells[at]]
    if not found:
        raise ValueError("there is no such cell")
    return found[0]


def excerpt(reference: re.Match[str], cell: NotebookNode, pictures: dict[str, str]) -> str:
    """What a reference takes from a cell, as Markdown. Figures are added to `pictures`."""
    kind, first, last = reference["kind"], reference["first"], reference["last"]
    number, source = int(reference["number"] or 1), text_of(cell)
    if kind == "text":
        return _sentences(source, first, last)
    if kind == "output":
        outputs = cell.get("outputs", [])
        chosen = outputs[number - 1 : number] if reference["number"] else outputs
        if not chosen:
            raise ValueError("the cell has no such output. Run the lecture, and save it")
        return "\n\n".join(_output(output, first, last, pictures) for output in chosen)
    if kind == "code" and cell.cell_type == "code":
        return _fenced(_lines(source, first, last), "python")
    blocks = list(re.finditer(BLOCKS[kind], source))
    if number > len(blocks):
        raise ValueError(f"the cell has only {len(blocks)} of this kind")
    block = blocks[number - 1]
    if kind == "code":
        return _fenced(_lines(block[2], first, last), block[1])
    if kind == "formula":
        return _formula(block[1], reference["part"])
    return _lines(block[0], first, last)


def without_tags(text: str) -> str:
    """Equation numbers as plain text: MathJax allows a tag only once, and MathML has none."""
    return re.sub(r"\\tag\{(.+?)\}", r"\\qquad \\text{(\1)}", text)


def _formula(latex: str, part: str | None) -> str:
    if part:
        parts = latex.split(r"\qquad")
        if ord(part) - ord("a") >= len(parts):
            raise ValueError(rf"\qquad divides the formula into only {len(parts)}")
        latex = parts[ord(part) - ord("a")]
    # On a slide the formula ends no sentence.
    latex = re.sub(r"(?<!\\right)(?<!\\)[.,;]\s*(?=(\\tag\{.+\})?$)", "", latex.strip())
    return f"$$\n{without_tags(latex).strip()}\n$$"


def _sentences(text: str, first: str | None, last: str | None) -> str:
    if not first:
        raise ValueError("give the first words, as in @text 'The rule is'")
    through = f".*?{re.escape(last)}" if last else ""
    found = re.search(rf"(?m){re.escape(first)}{through}.*?(?:[.?!]\**(?= )|$)", text)
    if not found:
        raise ValueError("no paragraph of the cell has these words")
    return found[0]


def _lines(text: str, first: str | None, last: str | None) -> str:
    if not first:
        return text.rstrip()
    through = f"(?s:.*?){re.escape(last)}" if last else ""
    found = re.search(rf"(?m)^.*{re.escape(first)}{through}.*", text)
    if not found:
        raise ValueError("no lines of the cell have these words")
    return textwrap.dedent(found[0])


def _fenced(text: str, language: str) -> str:
    return f"```{language}\n{text}\n```"


def _output(
    output: NotebookNode, first: str | None, last: str | None, pictures: dict[str, str]
) -> str:
    data = output.get("data", {})
    if output.output_type == "error":
        raise ValueError(f"the cell ended in a {output.ename}")
    if "image/png" in data:
        name = f"figure-{len(pictures) + 1}.png"
        pictures[name] = data["image/png"]
        alt = output.metadata.get("image/png", {}).get("alt", "A figure")
        return f"![{re.sub(r'[][$]', '', alt)}](attachment:{name})"
    if "text/html" in data and not first:
        html = re.sub(r"(?s)<style.*?</style>", "", data["text/html"])
        return re.sub(r"\s*\n\s*", " ", html)  # an empty line would end Markdown's HTML block
    return _fenced(_lines(output.get("text") or data.get("text/plain", ""), first, last), "text")
