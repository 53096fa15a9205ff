"""The dsml-report program."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import NoReturn

import dsml

FAILED, BAD_USAGE = 1, 2


class _UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return Path(__file__).with_name("help.txt").read_text(encoding="utf-8")

    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message}; see --help")


def parser() -> argparse.ArgumentParser:
    known = _Parser(prog="dsml-report", usage="")
    known.add_argument("runs", metavar="RUN", nargs="+", type=Path)
    known.add_argument("-o", "--output", type=Path)
    known.add_argument("--figures", type=Path)
    known.add_argument("--format", type=str.lower, choices=["png", "pdf", "svg"])
    known.add_argument("-q", "--quiet", action="store_true")
    known.add_argument("--version", action="version", version=f"dsml-report {dsml.__version__}")
    return known


def _note(message: object) -> None:
    print(f"dsml-report: {message}", file=sys.stderr)


def _page_path(given: argparse.Namespace) -> Path:
    only = given.runs[0] if len(given.runs) == 1 and given.runs[0].is_dir() else Path()
    path: Path = given.output or only
    if path.is_dir():
        return path / "report.html"
    # A slip such as `-o runs/a/checkpoint.h5` must not cost a run.
    if path.suffix.lower() not in (".html", ".htm"):
        raise _UsageError(f"--output {path} must end in .html; for pictures, see --figures")
    return path


def _load(paths: list[Path]) -> list[dsml.Run | dsml.Sweep]:
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        loaded = [dsml.load(path) for path in paths]
    for remark in remarks:
        _note(remark.message)
    return list({item.path.resolve(): item for item in loaded}.values())


def _report(given: argparse.Namespace) -> None:
    if given.format and not given.figures:
        raise _UsageError("--format needs --figures DIR")
    page_path = _page_path(given)
    loaded = _load(given.runs)

    # Imported late: Matplotlib takes a while, and --help and completion do without it.
    from dsml.report import charts, findings, groups, page, style

    comparison = groups.Comparison(loaded)
    found = findings.examine(comparison)
    with style.applied():
        of_answer, of_course = charts.draw_all(comparison)
        drawn = of_answer + of_course
        html = page.render(comparison, found, of_answer, of_course)
        page_path.parent.mkdir(parents=True, exist_ok=True)
        page_path.write_text(html, encoding="utf-8")
        if given.figures:
            given.figures.mkdir(parents=True, exist_ok=True)
            for chart in drawn:
                chart.save(given.figures / f"{chart.name}.{given.format or 'png'}")
    if not given.quiet:
        lines = [finding.line() for finding in found] + [f"Wrote {page_path}"]
        if given.figures:
            lines.append(f"Wrote {len(drawn)} figures into {given.figures}")
        encoding = sys.stdout.encoding
        for line in lines:
            print(style.printable(line).encode(encoding, "backslashreplace").decode(encoding))


def main() -> int:
    try:
        _report(parser().parse_intermixed_args())
    except (_UsageError, dsml.RunError) as cause:
        _note(cause)
        return BAD_USAGE
    except OSError as cause:
        _note(f"{cause.filename or 'cannot write'}: {cause.strerror}")
        return FAILED
    return 0
