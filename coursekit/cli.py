"""The `coursekit` command. Each command imports its parts when it runs, to start quickly."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from coursekit._shared import counted

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)

MasterPath = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="The master notebook.")
]
Wheel = Annotated[str | None, typer.Option(help="The web address that notebooks install from.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")]


@app.callback()
def main() -> None:
    """A course on classification, logistic regression and sample size."""
    for stream in sys.stdout, sys.stderr:  # on Windows, a pipe may lack the letters of a name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Turn a refusal into a message and exit code 1, without a traceback."""
    try:
        yield
    except (ValueError, OSError) as problem:
        typer.echo(f"Error: {problem}", err=True)
        raise typer.Exit(1) from None


@app.command()
def start(
    folder: Annotated[Path, typer.Argument(help="Where your copy goes.")] = Path("my-course"),
    launch: Annotated[bool, typer.Option(help="Open JupyterLab after copying.")] = True,
    browser: Annotated[bool, typer.Option(help="Open a browser, or only print the link.")] = True,
    port: Annotated[int | None, typer.Option(help="The port for JupyterLab.")] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Get newer files, and keep yours in earlier/.")
    ] = False,
    wheel: Wheel = None,
) -> None:
    """Copy the course to FOLDER, keeping any file that is there, and open JupyterLab."""
    from coursekit.course.start import copy_course, open_lab

    with errors_as_messages():
        added, newer, earlier = copy_course(folder, update, wheel)
        typer.echo(f"Your course is in {folder}: {counted(len(added), 'file')} added.")
        if newer:
            typer.echo("Updated:" if earlier else "The course has newer versions of:")
            typer.echo("\n".join(f"    {file.as_posix()}" for file in newer))
            advice = "To get them, run this command with --update. Yours will be kept in earlier/."
            typer.echo(f"Your versions, with your work, are in {earlier}" if earlier else advice)
        if launch:
            options = [] if browser else ["--no-browser"]
            if port is not None:
                options.append(f"--port={port}")
            raise typer.Exit(open_lab(folder, options))


@app.command()
def release(master: MasterPath, output: OutputFolder, wheel: Wheel = None) -> None:
    """Write the student copy of a master notebook, with the files that it needs."""
    from coursekit.grading.release import release

    with errors_as_messages():
        for path in release(master, output, wheel):
            typer.echo(f"Wrote {path}")


@app.command()
def grade(
    master: MasterPath,
    submissions: Annotated[Path, typer.Argument(exists=True, help="A folder, zip or notebook.")],
    output: OutputFolder,
    gradebook: Annotated[
        Path | None, typer.Option(exists=True, help="A Canvas or Moodle export to fill in.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="Which of its columns to fill.")] = None,
    groups: Annotated[
        Path | None, typer.Option(exists=True, help="The CSV file of Canvas's groups.")
    ] = None,
    late_penalty: Annotated[
        float | None, typer.Option(min=0, max=100, help="Percent of the maximum, once.")
    ] = None,
    late_penalty_per_day: Annotated[
        float | None, typer.Option(min=0, max=100, help="The same, for each day begun.")
    ] = None,
    cell_seconds: Annotated[float, typer.Option(min=0.1, help="Processor time for one cell.")] = 20,
    total_seconds: Annotated[float, typer.Option(min=0.1, help="For one submission.")] = 600,
    memory_mb: Annotated[int, typer.Option(min=64, help="For one submission.")] = 2048,
    workers: Annotated[
        int | None, typer.Option(min=1, help="One for each core unless given.")
    ] = None,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run students' code with all your rights.")
    ] = False,
) -> None:
    """Grade a class. Run it again to resume, to add students, or to take in your marks."""
    from coursekit.grading.classroom.batch import Options, grade_class
    from coursekit.grading.sandbox.limits import Limits

    limits = Limits(cell_seconds, total_seconds, memory_mb, confined=not unconfined)
    options = Options(gradebook, column, groups, late_penalty, late_penalty_per_day)
    with errors_as_messages():
        for line in grade_class(master, submissions, output, limits, options, workers):
            typer.echo(line)


@app.command()
def self_grade(
    notebook: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Your work.")],
    master: Annotated[
        Path | None, typer.Option(exists=True, help="If it is not the course's.")
    ] = None,
) -> None:
    """Grade your own assignment. Its code runs with your rights, as it does in JupyterLab."""
    from coursekit.grading.self_grading import self_grade

    with errors_as_messages():
        typer.echo("\n".join(self_grade(notebook, master)))


@app.command()
def exam(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="In Markdown.")],
    output: OutputFolder,
) -> None:
    """Write an exam and its mark scheme as two pages to print from a browser."""
    from coursekit.course.exams import write_exam

    with errors_as_messages():
        for path in write_exam(source, output):
            typer.echo(f"Wrote {path}")


@app.command()
def slides(
    source: Annotated[
        Path, typer.Argument(exists=True, help="A copy of the course, or one lecture.")
    ] = Path("my-course"),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Unless given, slides/ in that copy.")
    ] = None,
    pdf: Annotated[bool, typer.Option(help="Print each handout with Chrome or Edge.")] = True,
) -> None:
    """Make each lecture's deck for JupyterLab, with speaker's notes and a PDF handout."""
    from coursekit.course.slides.deck import default_folder, lectures_in, write_deck

    with errors_as_messages():
        for lecture in lectures_in(source):
            written = write_deck(lecture, output or default_folder(lecture), pdf)
            typer.echo("\n".join(f"Wrote {path}" for path in written))
            if pdf and written[-1].suffix != ".pdf":
                typer.echo("Chrome or Edge could not print it. Open it in a browser, and print.")


def _option(help: str, **options: Any) -> Any:
    return typer.Option(help=help, show_default=False, **options)


@app.command()
def plan(
    table: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="The pilot's data, if any.")
    ] = None,
    outcome: Annotated[str | None, _option("The column of classes.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    event: Annotated[str | None, _option("The class to predict; not needed for 0/1.")] = None,
    formula: Annotated[str | None, _option('Your own model, such as "ill ~ age + sex".')] = None,
    include: Annotated[list[str] | None, _option("A feature for every panel; repeatable.")] = None,
    size: Annotated[int | None, _option("The most features in a panel; usually 3.")] = None,
    costs: Annotated[Path | None, _option("A table of features and costs.", exists=True)] = None,
    budget: Annotated[
        float | None, _option("The most that a panel may cost for one patient.")
    ] = None,
    exclude: Annotated[list[str] | None, _option("A column to leave out; repeatable.")] = None,
    keep: Annotated[list[str] | None, _option("A suspect column to use; repeatable.")] = None,
    prevalence: Annotated[float | None, _option("The share of events in the new study.")] = None,
    auc: Annotated[float | None, _option("Without a pilot: the AUC expected.")] = None,
    parameters: Annotated[int | None, _option("Without a pilot: the number of slopes.")] = None,
    dropout: Annotated[float, typer.Option(help="The share lost to follow-up.")] = 0,
    slope_error: Annotated[float, typer.Option(help="Target: calibration slope, 1 ± this.")] = 0.15,
    auc_lost: Annotated[float, typer.Option(help="Target: AUC lost to the best model.")] = 0.01,
    risk_error: Annotated[float, typer.Option(help="Target: mean error in risk.")] = 0.05,
    assurance: Annotated[float, typer.Option(help="Share that meet all three.")] = 0.8,
    seed: Annotated[int, typer.Option(help="Of the folds and simulations.")] = 0,
    sheet: Annotated[str | None, _option("The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, _option("Such as cp1251.")] = None,
    separator: Annotated[str | None, _option("The character between columns.")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,")] = None,
    header_row: Annotated[int | None, _option("The row of column names, from 1.")] = None,
    missing: Annotated[
        list[str] | None, _option("An entry that means no value; repeatable.")
    ] = None,
    text: Annotated[list[str] | None, _option("A column to read as text; repeatable.")] = None,
    merge: Annotated[list[str] | None, _option("A column in which m and M are the same.")] = None,
) -> None:
    """Report how many patients to recruit and, from a pilot table, which features to measure."""
    from coursekit.planning.plan import plan

    reading = {"sheet": sheet, "encoding": encoding, "separator": separator, "decimal": decimal}
    given: dict[str, Any] = reading | {"header_row": header_row, "missing": missing, "text": text}
    given |= {"merge": merge, "formula": formula, "include": include, "dropout": dropout}
    given |= {"prevalence": prevalence, "auc": auc, "parameters": parameters}
    given |= {"slope_error": slope_error}
    given |= {"size": size, "costs": costs, "budget": budget, "exclude": exclude, "keep": keep}
    given |= {"auc_lost": auc_lost, "risk_error": risk_error, "assurance": assurance, "rng": seed}
    with errors_as_messages():
        if output.suffix.lower() not in (".html", ".htm"):  # so that no table is overwritten
            raise ValueError(f"The report is a web page, so {output} must end in .html.")
        try:
            result = plan(
                table, outcome, event, **{k: v for k, v in given.items() if v is not None}
            )
        except ValueError as problem:
            raise ValueError(_as_options(str(problem))) from None
        result.save(output)
    typer.echo(f"{result.recommendation}\nWrote {output}")


def _as_options(message: str) -> str:
    """Spell an argument that a message names, such as missing=['x'], as its option."""
    names = "event|sheet|encoding|separator|decimal|header_row|missing|text|merge|costs|keep"
    names += "|exclude|include|size|budget|outcome|formula|prevalence|auc|parameters"
    return (
        re.sub(
            rf"\b({names})=(?:\[('.*?')\])?",
            lambda found: f"--{found[1].replace('_', '-')} {found[2] or ''}",
            message,
        )
        .replace(" .", ".")
        .replace(" ,", ",")
        .replace("  ", " ")
    )


@app.command()
def site(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where it goes.")] = Path("site"),
    address: Annotated[
        str | None, typer.Option(help="The site's web address. Its notebooks install from there.")
    ] = None,
    wheel: Wheel = None,
) -> None:
    """Build the course as a static website, without the solutions."""
    from coursekit.course.site import build_site

    with errors_as_messages():
        build_site(output, address, wheel)
    typer.echo(f"Wrote {output / 'index.html'}")


@app.command()
def build(
    notebooks: Annotated[list[Path] | None, typer.Argument(help="Only these.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare, and change nothing.")] = False,
) -> None:
    """Refresh the outputs of the notebooks, and exercises/, in a checkout."""
    from coursekit.course.build import build

    failed = False
    with errors_as_messages():
        for path, problems in build(Path(), notebooks or [], check):
            typer.echo(f"{path}: {'; '.join(problems) or ('current' if check else 'written')}")
            failed |= bool(problems)
    raise typer.Exit(failed)
