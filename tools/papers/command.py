"""The dsml-papers program, which the build puts beside dsml-train."""

import argparse
import io
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from dsml.report import style
from papers import agent, fan, landscape, overview, rastrigin, taffy, wiener
from papers.lab import Lab, TrainingError

EXPERIMENTS = {
    "taffy": taffy.redraw,
    "fan": fan.redraw,
    "landscape": landscape.redraw,
    "agent": agent.redraw,
    "rastrigin": rastrigin.redraw,
    "wiener": wiener.redraw,
    "overview": overview.redraw,
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="dsml-papers",
        description="Redraw the papers' experiments. The exit status is 1 if a check fails.",
    )
    names = ", ".join(EXPERIMENTS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{names} (default: all)")
    parser.add_argument(
        "-o", "--output", type=Path, default="runs/papers", metavar="DIR",
        help="the folder for the pictures (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument("--quick", action="store_true", help="use fewer samples and seeds")
    given = parser.parse_intermixed_args()
    for name in set(given.names) - set(EXPERIMENTS):
        parser.error(f"there is no experiment {name}; choose from {names}")
    return given


def _save(figure: Figure, path: Path) -> None:
    """With a palette, which makes the file a third of the size."""
    for axes in figure.axes:
        style.label_ticks(axes)
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=130)
    Image.open(stream).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)


def _redraw(given: argparse.Namespace, lab: Lab) -> bool:
    given.output.mkdir(parents=True, exist_ok=True)
    print("| Experiment | Check | Measured | Wanted | Result |\n| --- | --- | --- | --- | --- |")
    passed = True
    for name in given.names or EXPERIMENTS:
        figure, checks = EXPERIMENTS[name](lab)
        _save(figure, given.output / f"{name}.png")
        for check in checks:
            verdict = "ok" if check.passed else "FAILED"
            cells = [name, check.claim, style.number(check.measured, 3), check.wanted, verdict]
            print(f"| {' | '.join(cells)} |", flush=True)
            passed &= check.passed
    print(f"\nThe pictures are in {given.output}")
    return passed


def main() -> int:
    given = _arguments()
    trainer = Path(sys.argv[0]).resolve().with_name("dsml-train")
    try:
        with tempfile.TemporaryDirectory(prefix="dsml-papers-") as folder, style.applied():
            return 0 if _redraw(given, Lab(trainer, Path(folder), given.quick)) else 1
    except (TrainingError, OSError) as cause:
        print(f"dsml-papers: {cause}", file=sys.stderr)
        return 1
