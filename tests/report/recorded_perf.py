"""Stands in for `perf stat`: it answers the control pipe, and prints the rows in $RECORDING."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

arguments = sys.argv[1:]
recorded = [line.split(",") for line in Path(os.environ["RECORDING"]).read_text().splitlines()]
by_event = {row[2].removesuffix(":u"): row for row in recorded if len(row) > 4}
by_event.setdefault("cycles", by_event.get("cpu-cycles"))

printed = ""
for event in arguments[arguments.index("-e") + 1].split(","):
    row = by_event.get(event.removesuffix(":u")) or ["<not supported>", "", "", "0", "100.00"]
    printed += ";".join([*row[:2], event, *row[3:]]) + "\n"

pipes = [each.removeprefix("--control=fd:") for each in arguments if each.startswith("--control")]
if not pipes:
    sys.stderr.write(printed)
    sys.exit()
Path(arguments[arguments.index("-o") + 1]).write_text(printed)
control, ack = map(int, pipes[0].split(","))
signal.signal(signal.SIGINT, signal.default_int_handler)
with suppress(KeyboardInterrupt):
    while os.read(control, 64):
        os.write(ack, b"ack\n\0")
