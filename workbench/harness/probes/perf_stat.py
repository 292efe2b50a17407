"""Talk to `perf stat`: ask what it can count, and read what it prints."""

import csv
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.harness.cores import read
from workbench.harness.windows import first_words

COMMAND = ("perf", "stat", "-x;")
INSTALL = "apt install linux-perf (Ubuntu: linux-tools-generic; Fedora: dnf install perf)"
PERMIT = "sudo sysctl kernel.perf_event_paranoid=2"
NO_COUNTER = "this machine exposes no hardware counters"
BLOCKED = "the counters read 0 on a known kernel, so the host blocks them"
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")

_COUNT = re.compile(r"[\d.]+|<not (counted|supported)>")
_EVENT = re.compile(r"(?:(?P<pmu>\w+)/)?(?P<name>[^/:]+)(?::\w+)?(?:/\w*)?")
_CORE_PMU = re.compile(r"cpu\w*|armv\d\w*|apple_\w+")


@dataclass(frozen=True)
class Reading:
    value: float | None  # already scaled up by perf if `running` is below 1
    running: float  # the share of the window for which the event had a counter
    run_ns: float = 0


def parse(output: str, separator: str = ";") -> dict[str, Reading]:
    """Each event's reading, by its name without PMU or modifiers.

    A hybrid CPU gives a row for each kind of core, scaled as if the process had never left it.
    Their sum would overcount, so the row that ran longest is taken.
    """
    readings: dict[str, Reading] = {}
    for count, event, run_ns, percent in _rows(output, separator):
        found = _EVENT.fullmatch(event)
        if not found or (found["pmu"] and not _CORE_PMU.fullmatch(found["pmu"])):
            continue
        value = None if count.startswith("<") else float(count)
        reading = Reading(value, float(percent) / 100, float(run_ns))
        if found["name"] not in readings or reading.run_ns > readings[found["name"]].run_ns:
            readings[found["name"]] = reading
    return readings


def _rows(output: str, separator: str) -> Iterator[tuple[str, str, str, str]]:
    for line in output.splitlines():
        if line.startswith("{"):
            row = json.loads(line)
            if "event" in row:
                yield row["counter-value"], row["event"], row["event-runtime"], row["pcnt-running"]
        elif line and not line.startswith("#"):
            # `-r` adds a variance after the event; `-I` and `-A` put a time and a CPU first.
            fields = [f for f in next(csv.reader([line], delimiter=separator)) if f[-1:] != "%"]
            if len(fields) > 2 and fields[1].startswith("CPU"):
                fields = fields[2:]
            if len(fields) >= 5 and all(_COUNT.fullmatch(fields[at]) for at in (0, 3, 4)):
                yield fields[0], fields[2], fields[3], fields[4]


def why_not(event: str, kernel: Sequence[str] = ()) -> str:
    """Why perf cannot count this event, or nothing if it can.

    One unknown name would abort a whole pass, so each is tried alone. An event that the host
    blocks, or that this kind of core lacks, gives no error. Only a `kernel` that causes it tells.
    """
    if not shutil.which(COMMAND[0]):
        return f"perf is not installed: {INSTALL}"
    try:
        result = subprocess.run(
            [*COMMAND, "-e", f"{event}:u", *(kernel or ["true"])],
            env={**os.environ, "LC_ALL": "C"},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"perf failed ({error}): {INSTALL}"
    if re.search("perf_event_paranoid|[Pp]ermission|not permitted", result.stderr):
        level = read(PARANOID)
        return (
            f"perf has no permission (perf_event_paranoid is {level}): {PERMIT}, "
            "or in a container --cap-add PERFMON"
        )
    if re.search("No supported events|is not supported", result.stderr):  # a newer perf gives up
        return NO_COUNTER
    reading = parse(result.stderr).get(event)
    if result.returncode or reading is None:
        return f"perf failed ({first_words(result.stderr)}): {INSTALL}"
    if reading.value is None and reading.running:  # `<not counted>` ran for 0%, and may count later
        return NO_COUNTER
    return BLOCKED if kernel and not reading.value else ""
