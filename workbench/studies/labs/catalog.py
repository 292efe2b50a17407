"""The labs: what each asks, and its targets. Their C is in `native/labs/`."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from workbench.errors import WorkbenchError
from workbench.native.build import SOURCES
from workbench.studies.labs import problems
from workbench.studies.labs.problems import Array

# What a target can be set on. Allocations are counted, and the rest simulated.
METRICS = {
    "cycles": "cycles",
    "instructions": "instructions",
    "allocations": "allocations",
    "branch_misses": "mispredictions",
    "l1_misses": "L1 misses",
    "l2_misses": "L2 misses",
    "tlb_walks": "page walks",
}


@dataclass(frozen=True, kw_only=True)
class Lab:
    name: str
    title: str
    function: str  # size_t function(input, count, out), which returns how many outputs it wrote
    item: str  # what `count` counts
    count: int  # in the graded call
    table: Callable[[Generator], Array] = problems.no_table  # for `prepare`
    inputs: Callable[[Generator, Array, int], Array]
    oracle: Callable[[Array, Array], Array]
    # The most for each item. With cycles among them, no count can be bought with time.
    targets: dict[str, float]
    prediction: str
    hints: tuple[str, ...]

    def starter(self) -> str:
        return (SOURCES / "labs" / self.name / "starter.c").read_text("utf-8")

    def handout(self) -> str:
        """The starter, for a reader who has no notebook."""
        task, _, code = self.starter().partition(" */\n")
        more = f"Predict first. {self.prediction}", f"The target is {self.goal()}."
        lines = (line for text in more for line in ("", *textwrap.wrap(text, 94)))
        return "\n".join([task, *(f" * {line}".rstrip() for line in lines)]) + f" */\n{code}"

    def solution(self) -> str:
        return (SOURCES / "labs" / self.name / "solution.c").read_text("utf-8")

    def goal(self) -> str:
        limits = (f"{most:,g} {METRICS[name]}" for name, most in self.targets.items())
        return f"at most {' and '.join(limits)} per {self.item}"


_LABS = (
    Lab(
        name="allocation",
        title="Allocation",
        function="merge_words",
        item="byte",
        count=16_001,
        table=problems.byte_merges,
        inputs=problems.long_words,
        oracle=problems.merge_words,
        targets={"allocations": 0.001, "cycles": 18},
        prediction="One byte in 12 is a space. How many allocations are there per byte, and how "
        "many instructions do you expect a `malloc` and its `free` to take?",
        hints=(
            "How long does a symbol live, and how many are alive at once?",
            "Keep one array for all words, and grow it only when a word is longer than any before.",
        ),
    ),
    Lab(
        name="packing",
        title="Data packing",
        function="match",
        item="character",
        count=40_001,
        table=problems.small_automaton,
        inputs=problems.classes,
        oracle=problems.match,
        targets={"l1_misses": 0.3, "cycles": 12},
        prediction="Work out `sizeof(state)`, padding included. With 32 KB of L1, how many L1 "
        "misses are there per character?",
        hints=(
            "Which fields does `match` read, and what is the largest value in each?",
            "All 2,400 states must fit in 32 KB, beside the text. That leaves about 10 bytes each.",
        ),
    ),
    Lab(
        name="branches",
        title="Mispredictions",
        function="find_spaces",
        item="byte",
        count=40_001,
        inputs=problems.words,
        oracle=problems.find_spaces,
        targets={"branch_misses": 0.03, "cycles": 3},
        prediction="One byte in 4 is a space, at random. How many mispredictions are there per "
        "byte, at best? At 15 cycles each, what share of the time is that?",
        hints=(
            "A store that turns out to be needless costs far less than a misprediction.",
            "Always store the offset. Then add the comparison, which is 0 or 1, to `found`.",
        ),
    ),
    Lab(
        name="chain",
        title="A dependency chain",
        function="hash_text",
        item="byte",
        count=40_003,
        inputs=problems.any_bytes,
        oracle=problems.hash_text,
        targets={"cycles": 2.2},
        prediction="The core starts 4 instructions in a cycle. A multiply takes 3 cycles and an "
        "add takes 1. Nothing misses. How many cycles does a byte take?",
        hints=(
            "The multiplier could start a product in every cycle. What is each one waiting for?",
            "The even bytes are a polynomial in M * M, and so are the odd ones. Try four parts.",
        ),
    ),
    Lab(
        name="overlap",
        title="Overlapping misses",
        function="walk_lines",
        item="line",
        count=203,
        table=problems.large_automaton,
        inputs=problems.lines,
        oracle=problems.walk_lines,
        targets={"cycles": 6_000},
        prediction="A load from memory takes 200 cycles, and 12 can be under way at once. How many "
        "cycles do a line's 128 steps take? How few could they take, with as many misses?",
        hints=(
            "The core looks 200 instructions ahead. How far off is a load that it could start?",
            "Take one step in each of 16 lines, then the next step in each. Mind the last lines.",
        ),
    ),
    Lab(
        name="associativity",
        title="Cache associativity",
        function="total_counts",
        item="character",
        count=4_001,
        table=problems.character_counts,
        inputs=problems.characters,
        oracle=problems.total_counts,
        targets={"l1_misses": 2, "cycles": 36},
        prediction="The counts of ASCII take 12 KB, and L1 has 32 KB, in 64 sets of 8 lines. How "
        "many of a character's 32 loads miss?",
        hints=(
            "Bits 6 to 11 of an address choose its set. How far apart are the 32 loads?",
            "Make each row one cache line longer. Then look for a way with fewer loads.",
        ),
    ),
    Lab(
        name="tlb",
        title="The TLB",
        function="merge_stream",
        item="token",
        count=30_001,
        table=problems.merges,
        inputs=problems.merging_tokens,
        oracle=problems.merge_stream,
        targets={"tlb_walks": 0.05, "cycles": 36},
        prediction="The merges' cache lines take 512 KB, and L2 has 1 MB. On how many 4 KB pages "
        "do they lie? The TLB maps 1,024. What share of the lookups needs a page walk?",
        hints=(
            "Count pages, not bytes. This machine has no huge pages, so the data has to move.",
            "Put the merges in a hash table with open addressing. Keep it sparse: a second probe "
            "is a misprediction.",
        ),
    ),
    Lab(
        name="vectors",
        title="Vectors",
        function="lowercase",
        item="byte",
        count=12_011,
        inputs=problems.any_bytes,
        oracle=problems.lowercase,
        targets={"instructions": 1.5, "cycles": 0.9},
        prediction="Count the instructions in the loop. With no miss and no misprediction, and 4 "
        "instructions in a cycle, how many cycles does a byte take?",
        hints=(
            "`typedef uint8_t bytes __attribute__((vector_size(16)));` has C's operators, lane by "
            "lane, in gcc and clang on any CPU. Load and store it with `memcpy`.",
            "Comparing vectors gives 0xFF or 0 in each lane. Keep the old loop for the last bytes.",
        ),
    ),
)
LABS = {each.name: each for each in _LABS}


def find_lab(name: str) -> Lab:
    if name.lower() not in LABS:
        raise WorkbenchError(f"There is no lab {name!r}: choose from {', '.join(LABS)}.")
    return LABS[name.lower()]
