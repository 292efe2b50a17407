"""Regular expressions and splits by them, as the `splitter` of native/tokenizer/text/splitter.h.

pattern --syntax.py--> tree --program.py--> nodes --automaton.py--> tables
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import schema, unicode
from workbench.tokenizer.patterns import automaton, syntax
from workbench.tokenizer.patterns.automaton import (
    Automata,
    Middle,
    NeedsBacktracking,
    Rules,
)
from workbench.tokenizer.patterns.charsets import Charset, Classes, Flags
from workbench.tokenizer.patterns.program import Op, Program, compile_program
from workbench.tokenizer.records import AutomataTables, Behavior, SplitStep, Splitter

MAX_SETS = 10_000
_SENTENCE = "In 2024 the price of a ticket rose again, and nobody was surprised.\n"


@dataclass(frozen=True)
class Split:
    pattern: str | syntax.Tree
    behavior: Behavior = "Isolated"
    invert: bool = False
    oniguruma: bool = True

    @classmethod
    def by(cls, pattern: schema.Pattern, behavior: Behavior, invert: bool = False) -> "Split":
        if isinstance(pattern.Regex, schema.RegexWithSyntax):
            return cls(pattern.Regex.pattern, behavior, invert, pattern.Regex.syntax == "oniguruma")
        if pattern.Regex is not None:
            return cls(pattern.Regex, behavior, invert)
        return cls(syntax.Concat(tuple(map(Charset.of, pattern.String or ""))), behavior, invert)

    @property
    def rules(self) -> Rules:
        separator, text = not self.invert, self.invert
        joins = {
            "MergedWithPrevious": {(text, separator)},
            "MergedWithNext": {(separator, text)},
            "Contiguous": {(True, True)},
        }
        drops = {separator} if self.behavior == "Removed" else set()
        return Rules(frozenset(joins.get(self.behavior, ())), frozenset(drops))


def compile_splitter(splits: Sequence[Split]) -> Splitter | None:
    """Each step splits the words of the one before."""
    steps = [(_program(split), split.rules) for split in splits]
    return _compile(steps, _restarts) if steps else None


def compile_finder(pattern: schema.Pattern) -> Splitter:
    """A splitter that drops the matches, and starts a word at each and nowhere else."""
    rules = Rules(frozenset({(True, False)}), frozenset({True}))
    return _compile([(_program(Split.by(pattern, "Removed")), rules)], _places_to_cut)


def _restarts(automata: Automata, _classes: Classes) -> tuple[Flags, Middle]:
    return automaton.restart_points(automata), Middle()


def _places_to_cut(automata: Automata, classes: Classes) -> tuple[Flags, Middle]:
    """With the middle states that leave the most such places in ordinary text."""
    if (automata.flags == automaton.OPENS_WORD).any():  # an empty match has no character to map
        return np.zeros((classes.count, classes.count), bool), Middle()
    middles = automaton.middle_states(automata, classes.of_code[unicode.codes_of("e .")])
    choices = [(automaton.independent_pairs(automata, middle), middle) for middle in middles]
    return min(choices, key=lambda choice: linked_share(choice[0], classes.of_code))


def linked_sides(independent: Flags, classes: NDArray[np.integer]) -> tuple[Flags, Flags]:
    """For these classes, whether some class after each is linked to it; and some class before."""
    right, left = (np.asarray(~independent.all(axis=axis))[classes] for axis in (1, 0))
    return right, left


def linked_share(independent: Flags, of_code: NDArray[np.integer]) -> float:
    """How often two neighbours in a sentence may be linked."""
    right, left = linked_sides(independent, of_code[unicode.codes_of(_SENTENCE)])
    return float((right[:-1] & left[1:]).mean())


def _program(split: Split) -> Program:
    if not isinstance(split.pattern, str):
        return compile_program(syntax.Parsed(split.pattern, {}, []))
    try:
        return compile_program(syntax.parse(split.pattern, split.oniguruma))
    except syntax.PatternError as error:
        raise schema.ModelError(
            f"the pattern {split.pattern!r} is not supported: {error}"
        ) from None


def _compile(
    steps: list[tuple[Program, Rules]],
    restarts: Callable[[Automata, Classes], tuple[Flags, Middle]],
) -> Splitter:
    sets = list(dict.fromkeys(s for program, _ in steps for s in program.sets))
    if len(sets) > MAX_SETS:
        raise schema.ModelError(f"the patterns name over {MAX_SETS:,} characters or sets of them")
    classes = Classes.from_sets(sets)
    automata, covered = None, 0
    with contextlib.suppress(NeedsBacktracking):
        for program, rules in steps:
            alone = automaton.determinize(program, rules, classes)
            automata = automaton.compose(automata, alone) if automata else alone
            covered += 1
    ignores_case = any(node.op == Op.SIMILAR for program, _ in steps for node in program.nodes)
    return {
        "classes": unicode.char_table(classes.of_code),
        "class_count": classes.count,
        "steps": [_step(program, rules, classes) for program, rules in steps],
        "automata": _tables(automata, *restarts(automata, classes)) if automata else None,
        "steps_in_automata": covered,
        "case_folds": unicode.char_table(_case_folds()) if ignores_case else None,
    }


def _case_folds() -> unicode.Codes:
    folds = np.zeros(unicode.CODE_POINTS, np.uint32)
    codes, folded = unicode.table("case_folds")
    folds[codes] = folded
    return folds


def _step(program: Program, rules: Rules, classes: Classes) -> SplitStep:
    return {
        "nodes": np.array(program.nodes, np.uint32).ravel(),
        "start": program.start,
        "members": np.array([classes.members[s] for s in program.sets], np.uint8).ravel(),
        "groups": program.groups,
        "can_remember": all(node.op < Op.SAME for node in program.nodes),
        "joins": sum(1 << 2 * before + after for before, after in rules.joins),
        "drops": sum(1 << kind for kind in rules.drops),
    }


def _tables(automata: Automata, restarts: Flags, middle: Middle) -> AutomataTables:
    """native/tokenizer/text/automata.h draws the layout."""
    places = len(automata.backward)
    # The later bytes of a character are a class that changes neither state. The backward states
    # get twins that say so to the forward automaton.
    backward = np.column_stack([automata.backward, places + np.arange(places)])
    backward = np.vstack([backward, backward]).T

    # A forward state takes along the flags of the character that it has just read.
    steps = 4 * automata.forward + automata.flags
    states = np.union1d(steps, np.append(steps & ~automaton.OPENS_WORD, 0))
    stays = np.repeat(states[:, None] & ~automaton.OPENS_WORD, places, axis=1)
    following = np.hstack([steps[states // 4], stays])
    width = -(-2 * places // 4) * 4 + 4
    rows = width * np.arange(len(states)) + states % 4
    forward = np.zeros(width * len(states), np.uint32)
    forward[rows[:, None] + np.arange(2 * places)] = rows[np.searchsorted(states, following)]
    return {
        "backward": backward.astype(np.uint16).ravel(),
        "backward_states": 2 * places,
        "class_rows": 2 * places * np.arange(len(backward), dtype=np.uint32),
        "forward": forward,
        "restarts": restarts.astype(np.uint8).ravel(),
        "middle_backward": middle.backward,
        "middle_forward": int(rows[np.searchsorted(states, 4 * middle.forward)]),
        "drops": bool((automata.flags & automaton.DROPPED).any()),
    }
