"""Measurements as text, each with its interval and a mark for its source."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate

MISSING = "-"
LEGEND = (
    "Unmarked figures are counted; * simulated; ~ estimated; - unavailable. ± is a 95% interval "
    "between processes. ! taken under contention; ≠ the output differs from the oracle's."
)


def number(value: float) -> str:
    """Three significant digits.

    >>> [number(x) for x in (0, 7, 0.01234, 63.14, 7295, 299171, 3.66e6, 999.7)]
    ['0', '7', '0.0123', '63.1', '7,295', '299K', '3.66M', '1,000']
    """
    if not math.isfinite(value):  # a rise from zero
        return str(value)
    for scale, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "K")):
        if abs(value) >= max(scale * 0.9995, 1e4):
            return number(value / scale) + suffix
    if value == int(value) or abs(value) >= 99.95:
        return f"{value:,.0f}"
    first_digit = math.floor(math.log10(abs(float(f"{value:.3g}"))))  # 0.9996 is 1.00
    return f"{value:.{min(2 - first_digit, 6)}f}"


def quantity(value: float, unit: str) -> str:
    """
    >>> quantity(0.0817, "%"), quantity(2.5, "x"), quantity(1.25, "gain")
    ('8.17%', '2.50x', '20.0%')
    """
    if unit == "gain":  # a ratio of times, shown as the share of time saved
        return f"{1 - 1 / value:z.1%}"
    return (
        number(value * 100) + "%" if unit == "%" else number(value) + ("x" if unit == "x" else "")
    )


def binary_size(size: float) -> str:
    """
    >>> binary_size(48 << 10), binary_size(1.5 * 2**20), binary_size(64)
    ('48 KB', '1.5 MB', '64 B')
    """
    scale, unit = (2**20, "MB") if size >= 2**20 else (2**10, "KB") if size >= 2**10 else (1, "B")
    return f"{size / scale:.3g} {unit}"


def spread(estimate: Estimate | Measurement) -> str:
    if not estimate.value or estimate.low is None or estimate.high is None:
        return ""
    half = (estimate.high - estimate.low) / 2 / estimate.value
    return "" if half < 0.0005 else " ±>99%" if half > 0.99 else f" ±{half:.{int(half < 0.0095)}%}"


def source_mark(*sources: str) -> str:
    return "~" if "estimated" in sources else "*" if "simulated" in sources else ""


def marks(*measurements: Measurement) -> str:
    """The warnings that hold for any of them."""
    contended = any(each.contended for each in measurements)
    return "!" * contended + "≠" * any(each.differs for each in measurements)


def cell(run: Run, measurement: Measurement | None, interval: bool = True) -> str:
    if measurement is None or measurement.value is None:
        return MISSING
    text = quantity(measurement.value, run.metric(measurement.metric).unit)
    shown_spread = spread(measurement) if interval else ""
    return f"{text}{source_mark(measurement.source)}{shown_spread} {marks(measurement)}".strip()


def with_unit(run: Run, measurement: Measurement, interval: bool = True) -> str:
    figure, space, rest = cell(run, measurement, interval).partition(" ")
    return f"{figure} {run.metric(measurement.metric).unit}{space}{rest}"


def ratio(estimate: Estimate | None, unit: str = "x") -> str:
    """With the whole interval, since what matters is whether it holds some value."""
    if estimate is None:
        return MISSING
    text = quantity(estimate.value, unit)
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return text
    return f"{text} ({quantity(estimate.low, unit)} to {quantity(estimate.high, unit)})"


def marked_ratio(estimate: Estimate | None, *measurements: Measurement, unit: str = "x") -> str:
    """With the marks of the measurements that it was taken from."""
    figure, space, interval = ratio(estimate, unit).partition(" ")
    source = source_mark(*(each.source for each in measurements))
    return f"{figure}{source}{space}{interval} {marks(*measurements)}".strip()


def listed(items: Iterable[str]) -> str:
    """
    >>> listed("a"), listed("abc")
    ('a', 'a, b and c')
    """
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def heading(run: Run, metric: str) -> str:
    found = run.metric(metric)
    return found.label if found.unit in ("", "%") else f"{found.label} ({found.unit})"


def sentence(label: str) -> str:
    """
    >>> sentence("throughput"), sentence("p50"), sentence("IPC")
    ('Throughput', 'p50', 'IPC')
    """
    return label[:1].upper() + label[1:] if label[1:2].isalpha() else label


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(columns), dtype=str)
    frame.attrs["title"] = title
    return frame


def is_marked(table: pd.DataFrame) -> bool:
    """Whether a table needs `LEGEND` beside it."""
    return any(column.str.contains(r"\d[KMGx%]?[*~]|[!≠±]").any() for _, column in table.items())


def is_numeric(column: "pd.Series[str]") -> bool:
    """Whether a table's column holds numbers, and so is aligned to the right."""
    return bool(column.str.fullmatch(r"-?|-?\d[\d.,]*[KMGx%]?[*~]?( [±(!≠].*)?").all())
