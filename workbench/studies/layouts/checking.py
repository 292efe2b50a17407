"""Check a layout against the oracle: once under ASan and UBSan, and once as it will be timed."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from workbench.errors import WorkbenchError
from workbench.harness import cores
from workbench.harness.launcher import Lifeline
from workbench.harness.workload import Workload
from workbench.native.build import SANITIZERS, SOURCES, BuildError, Toolchain
from workbench.native.sanitizers import sanitizer_environment
from workbench.studies.layouts import isolated
from workbench.studies.layouts.check_texts import check_workload
from workbench.studies.layouts.isolated_cell import first_mistake
from workbench.studies.layouts.layout import Layout
from workbench.studies.tokenizing import encoders
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.oracle import oracle_ids
from workbench.studies.tokenizing.stages import compile_stage
from workbench.tokenizer import Tokenizer

Outcome = Literal["passed", "does not compile", "wrong ids", "crashed", "timed out"]

# A missing `step` would otherwise be only a warning, and then a library that does not load.
_STRICT = ("-Werror=implicit-function-declaration", "-Werror=return-type")
_INTERFACE = (
    'A layout starts with #include "unigram/layout.h", defines `layout`, `build`, `step` and '
    '`piece_at`, and ends with #include "unigram/viterbi.h". See `workbench try --template`.'
)
_MOST_ERRORS = 3
_MOST_PRINTED_LINES = 20
_MOST_PRINTED_COLUMNS = 200


@dataclass(frozen=True)
class Verdict:
    layout: Layout
    outcome: Outcome
    message: str
    text: str | None = None  # the input on which it failed
    printed: str = ""  # an excerpt of its standard output and error

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def __str__(self) -> str:
        return f"{self.layout.name}: {self.message}{self.printed}"


def check(layouts: Sequence[Layout], model: Model, timeout: int | None = None) -> list[Verdict]:
    """`timeout` is the seconds that one text may take."""
    if timeout is not None and timeout < 1:
        raise WorkbenchError(f"--timeout must be at least 1, not {timeout}.")
    model.require("Unigram", "A trie layout")
    layouts = [each.for_model(model) for each in layouts]
    lifeline = Lifeline()
    pool = ThreadPoolExecutor(max(len(cores.allowed()), 3))
    try:
        asked = pool.submit(check_workload, model.path, model.sha256)

        def attempt(layout: Layout, sanitized: bool) -> Verdict:
            sanitized &= not encoders.is_library(layout.path)
            environment = sanitizer_environment(layout.toolchain) if sanitized else {}
            extra = (*_STRICT, *(SANITIZERS if environment else ())) if sanitized else ()
            toolchain = replace(layout.toolchain, flags=(*layout.toolchain.flags, *extra))
            try:
                compile_stage(layout.path, toolchain)
            except BuildError as error:
                return _compile_error(layout, error)
            patience = timeout or isolated.PATIENCE_S
            return _run(layout, toolchain, environment, model, asked.result(), patience, lifeline)

        pairs = [[pool.submit(attempt, each, how) for how in (True, False)] for each in layouts]
        return [_combine(sanitized.result(), plain.result()) for sanitized, plain in pairs]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        lifeline.cut()  # an interrupt reaches only this thread, and not those that wait on workers


def _run(
    layout: Layout,
    toolchain: Toolchain,
    environment: Mapping[str, str],
    model: Model,
    texts: Workload,
    patience_s: int,
    lifeline: Lifeline,
) -> Verdict:
    printed: list[str] = []
    try:
        mistake = isolated.perform(
            layout.path,
            toolchain,
            model.path,
            texts,
            first_mistake,
            patience_s,
            environment,
            lifeline,
            printed.append,
        )
    except isolated.Died as died:
        return replace(_death(layout, died), printed=_excerpt(died.log, "last"))
    excerpt = _excerpt(printed[0], "first")
    if mistake:
        return replace(_wrong_ids(layout, model, *mistake), printed=excerpt)
    how = (
        "under ASan and UBSan"
        if environment
        else "but without sanitizers: this compiler lacks their runtime"
    )
    if encoders.is_library(layout.path):
        how = "but without sanitizers, since it is a ready library"
    size = sum(len(text.encode()) for text in texts.inputs) / 1e6
    message = f"the oracle's ids on {size:.1f} MB with every piece in it, {how}."
    if excerpt:
        excerpt += "\nWhatever it prints outside `build` is timed with it."
    return Verdict(layout, "passed", message, printed=excerpt)


def _excerpt(log: str, end: Literal["first", "last"]) -> str:
    lines, most = log.splitlines(), _MOST_PRINTED_LINES
    heading = "It printed:" if len(lines) <= most else f"The {end} {most} lines that it printed:"
    kept = lines[:most] if end == "first" else lines[-most:]
    shown = (f"  {line[:_MOST_PRINTED_COLUMNS]}" for line in kept)
    return "\n".join(["", heading, *shown]) if lines else ""


def _combine(sanitized: Verdict, plain: Verdict) -> Verdict:
    """The plain build has the signal that a user would meet, and the sanitized one the reason."""
    if sanitized.outcome == plain.outcome == "crashed":
        reason = sanitized.message.partition("\n")[2]
        headline = plain.message.partition("\n")[0]
        return replace(plain, message=f"{headline}\n{reason}") if reason else plain
    if sanitized.passed and not plain.passed:
        return plain
    return replace(sanitized, printed=plain.printed)  # which has no sanitizer's report in it


def _compile_error(layout: Layout, error: BuildError) -> Verdict:
    if "could not compile" not in str(error):
        raise error  # no compiler, or no cache: not the layout's fault
    output = str(error).partition("\n")[2].replace(f"{layout.path.parent}/", "")
    # A diagnostic is a line that starts in column 0, and the excerpt indented under it.
    blocks = re.findall(r"^\S.*(?:\n(?![^\s:]+:).*)*", output.replace(f"{SOURCES}/", ""), re.M)
    errors = [block.rstrip() for block in blocks if "error" in block.partition("\n")[0]]
    own = [block for block in errors if block.startswith(f"{layout.path.name}:")]
    interface = encoders.ADVICE if encoders.is_encoder(layout.path) else _INTERFACE
    lines = own[:_MOST_ERRORS] or [*(errors[:1] or [output.strip()]), interface]
    return Verdict(layout, "does not compile", "\n".join(["does not compile.", *lines]))


def _wrong_ids(layout: Layout, model: Model, text: str, found: bytes) -> Verdict:
    library = Tokenizer.load(model.path)

    def spell(ids: list[int]) -> str:
        pieces = [library.id_to_token(each) or "(no such id)" for each in ids[:40]]
        return f"{' | '.join(pieces)}{' ...' * (len(ids) > 40)}   {ids[:40]}"

    lines = [
        f"wrong ids. The shortest failing text is {_quoted(text)}",
        f"  oracle: {spell(oracle_ids(model.path, [text])[0].tolist())}",
        f"  yours:  {spell(np.frombuffer(found, np.uint32).tolist())}",
    ]
    return Verdict(layout, "wrong ids", "\n".join(lines), text)


def _death(layout: Layout, died: isolated.Died) -> Verdict:
    when = "in `build`" if died.text is None else f"on the text {_quoted(died.text)}"
    if died.how.startswith("timed out"):
        advice = "Look for a loop that never ends. If it is only slow, raise --timeout."
        return Verdict(layout, "timed out", f"{died.how} {when}\n{advice}", died.text)
    lines = [f"{died.how} {when}"]
    if found := re.search(r"(?:runtime error|ERROR: AddressSanitizer): (.*)", died.log):
        reason = re.sub(r" on (unknown )?address.*", "", found[1])
        reason = reason.replace("use-after-poison", "an access past the end of a table")
        lines = [f"was stopped by a sanitizer {when}", *_place(layout, died.log), f"  {reason}"]
    return Verdict(layout, "crashed", "\n".join(lines), died.text)


def _place(layout: Layout, log: str) -> list[str]:
    """The innermost line of the user's own that a sanitizer's report names."""
    found = re.search(rf"(?:^|[/ ]){re.escape(layout.path.name)}:(\d+)", log, re.MULTILINE)
    lines = layout.path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    if not found or int(found[1]) > len(lines):
        return []
    return [f"{layout.path.name}:{found[1]}: {lines[int(found[1]) - 1].strip()}"]


def _quoted(text: str) -> str:
    return repr(text) if len(text) <= 60 else f"{text[:60]!r}... ({len(text):,} characters)"
