"""The look that all figures share."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart, with two darker ones added.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b3a94", "#7f5539"]
INK, GREY = "#22272e", "#8b949e"

_SETTINGS: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.xmargin": 0.01,
    "font.size": 9,
    "grid.color": "#eaeef2",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "dsml",
    "text.color": INK,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def applied() -> Iterator[None]:
    """Our look, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts of its own
        warnings.simplefilter("ignore", RuntimeWarning)  # a run's numbers may have overflowed
        yield


def number(value: float, digits: int = 4) -> str:
    """As in 0.25, 3,169 or 2.5·10⁷; a dash for NaN."""
    if not math.isfinite(value):
        return "–"
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{float(f'{value:.{digits}g}'):,.{max(digits, 7)}g}".replace("-", "−")
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    factor = f"{float(mantissa):.{digits}g}·".removeprefix("1·")
    return f"{'−' if value < 0 else ''}{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def literal(text: str, longest: int = 70) -> str:
    """A user's text for a figure, where a pair of dollar signs would start a formula."""
    text = printable(text)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-longest // 2 :]}"
    return text.replace("$", r"\$")


def wrapped(text: str, width: int) -> str:
    """A user's text in two lines at most, for a narrow panel."""
    text = literal(text, 2 * width - 1).replace(r"\$", "$")
    if len(text) > width:
        breaks = [i + 1 for i in range(len(text) - width - 1, width) if text[i] in " _-."]
        place = max(breaks, default=len(text) // 2)
        text = f"{text[:place]}\n{text[place:]}"
    return text.replace("$", r"\$")


def _tick_text(noise: float, value: float, position: int | None) -> str:
    return number(value if abs(value) > noise else 0, 12)


def label_ticks(axes: Axes, most: int = 6) -> None:
    """Gives each numeric tick its whole value, with no offset or factor to look for elsewhere."""
    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_locator(), ticker.FixedLocator):
            continue
        low, high = sorted(axis.get_view_interval())
        noise = 0.0
        if axis.get_scale() != "log":
            noise = 1e-9 * (high - low)
            axis.get_major_locator().set_params(nbins=most)  # type: ignore[call-arg]
        elif high < 4 * low:
            axis.set_major_locator(ticker.MaxNLocator(most))
        elif high < 200 * low:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if most > 4 else (1, 3)))
        else:
            axis.set_major_locator(ticker.LogLocator(numticks=most + 2))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(partial(_tick_text, noise))
