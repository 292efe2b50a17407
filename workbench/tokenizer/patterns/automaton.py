"""Turn split patterns into two automata that read a text once each, and never go back.

A backtracking engine tries a choice, and undoes it if the rest of the pattern fails. Here the first
automaton reads the text from its end. Its state at a place says which nodes of the pattern would
succeed from there. The second reads those states from the start. At every choice it knows which
branch succeeds, so it follows the engine's final path at once. Such a pair is called a bimachine
(Schützenberger, 1961). Two in a row make one again, so a sequence of splits costs no more than one.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from workbench.tokenizer.patterns.charsets import Classes, Flags, Integers
from workbench.tokenizer.patterns.program import FAIL, MATCH, Op, Program

OPENS_WORD, DROPPED = 1, 2  # as in native/tokenizer/text/splitter.h
MAX_CLASSES = 500
MAX_STATES = 2000
MAX_WORK = 4_000_000  # states times nodes, or times states: this bounds the time to build

State = TypeVar("State", bound=Hashable)


class NeedsBacktracking(Exception):
    """No automaton can match the pattern, or none of a reasonable size."""


@dataclass(frozen=True)
class Rules:
    """What becomes of a text's pieces, which are matches (True) and the gaps between (False)."""

    joins: frozenset[tuple[bool, bool]]  # a piece of the second kind joins one of the first
    drops: frozenset[bool]


@dataclass(frozen=True)
class Automata:
    """Both start in state 0."""

    backward: Integers  # [its state after a character, the character's class]: its state before
    forward: Integers  # [its state before a character, the backward state there]: its state after
    flags: Integers  # the same index: what becomes of the character


class Middle(NamedTuple):
    """The states with which the automata start at a cut in the middle of a text."""

    backward: int = 0
    forward: int = 0


class _States(Generic[State]):
    """Numbers states as they are found. A loop over `found` visits those that it adds, too."""

    def __init__(self, first: State, work_for_each: int) -> None:
        self.found, self._numbers = [first], {first: 0}
        self._limit = min(MAX_STATES, MAX_WORK // work_for_each)

    def number(self, state: State) -> int:
        if state not in self._numbers:
            if len(self.found) >= self._limit:
                raise NeedsBacktracking
            self._numbers[state] = len(self.found)
            self.found.append(state)
        return self._numbers[state]


def determinize(program: Program, rules: Rules, classes: Classes) -> Automata:
    nodes = program.nodes
    if classes.count > MAX_CLASSES or any(node.op > Op.COMMIT for node in nodes):
        raise NeedsBacktracking
    members = np.array([classes.members[s] for s in program.sets], bool).reshape(-1, classes.count)
    readers = [number for number, node in enumerate(nodes) if node.op == Op.CHARACTER]
    reads = members[[nodes[number].argument for number in readers]].T
    successors = [nodes[number].next for number in readers]
    # All that look-behinds know of a character: which of their sets hold it.
    behind = {node.argument for node in nodes if node.op == Op.AFTER}
    contexts = [frozenset(s for s in behind if members[s, c]) for c in range(classes.count)]
    outcomes_at = _outcomes(program, readers)

    # A backward state: the outcome of each reader at a place, and the context that the place gives.
    places = _States((bytes(len(readers)), frozenset[int]()), len(nodes) * len(set(contexts)))
    backward = []
    for known, _ in places.found:
        ahead = {c: np.frombuffer(outcomes_at(known, c), np.uint8)[successors] for c in {*contexts}}
        rows = [(ahead[c] * row).tobytes() for c, row in zip(contexts, reads, strict=True)]
        backward.append(list(map(places.number, zip(rows, contexts, strict=True))))

    # A forward state: the node that a match has come to, or None in a gap; and the context.
    paths = _States[tuple[int | None, frozenset[int]]]((None, frozenset()), 8 * len(backward))
    steps = []
    for node, context in paths.found:
        for known, next_context in places.found:
            following, flags = _step(program, rules, node, outcomes_at(known, context), context)
            steps.append((paths.number((following, next_context)), flags))
    table = np.array(steps).reshape(len(paths.found), len(backward), 2)
    return _minimize(Automata(np.array(backward), table[..., 0], table[..., 1]))


def _outcomes(program: Program, readers: list[int]) -> Callable[[bytes, frozenset[int]], bytes]:
    """A function from the readers' outcomes at a place to those of all nodes.

    An outcome is 0 if the engine would give the node up, and else how many ends it would get to: of
    the atomic groups around the node, from the inside out, and last of the pattern.
    """
    needs = {
        number: (node.next, node.other, node.argument if node.op == Op.TEST else FAIL)
        for number, node in enumerate(program.nodes)
        if node.op > Op.CHARACTER
    }
    order = [(n, *program.nodes[n]) for n in TopologicalSorter(needs).static_order() if n in needs]
    either, test, after, atomic = Op.EITHER, Op.TEST, Op.AFTER, Op.ATOMIC

    @cache
    def outcomes_at(known: bytes, context: frozenset[int]) -> bytes:
        outcomes = bytearray(len(program.nodes))
        np.frombuffer(outcomes, np.uint8)[readers] = np.frombuffer(known, np.uint8)
        outcomes[MATCH] = 1
        for number, op, first, second, argument in order:
            if op is either:
                outcomes[number] = outcomes[first] or outcomes[second]
            elif op is test:
                outcomes[number] = outcomes[first if outcomes[argument] else second]
            elif op is after:
                outcomes[number] = outcomes[first if argument in context else second]
            else:
                outcomes[number] = max(outcomes[first] + (-1 if op is atomic else 1), 0)
        return bytes(outcomes)

    return outcomes_at


def _follow(program: Program, number: int, outcomes: bytes, context: frozenset[int]) -> int:
    """The reader that the engine's final path comes to next, or MATCH, or FAIL."""
    while outcomes[number]:
        op, first, second, argument = program.nodes[number]
        if op <= Op.CHARACTER:
            return number
        if op is Op.EITHER or op is Op.TEST:
            number = first if outcomes[first if op is Op.EITHER else argument] else second
        else:
            number = second if op is Op.AFTER and argument not in context else first
    return FAIL


def _step(
    program: Program, rules: Rules, node: int | None, outcomes: bytes, context: frozenset[int]
) -> tuple[int | None, int]:
    """Read one character: the node after it, and its flags."""
    after_match = node is not None
    reader = FAIL if node is None else _follow(program, node, outcomes, context)
    borders = []  # between the pieces that end and start here
    if reader in (FAIL, MATCH):
        reader = _follow(program, program.start, outcomes, context)
        if reader not in (FAIL, MATCH):
            borders = [(after_match, True)]
        elif after_match:  # an empty match does not count right after another
            borders = [(True, False)]
        elif reader == MATCH:
            borders = [(False, True), (True, False)]
    in_match = reader not in (FAIL, MATCH)
    flags = OPENS_WORD * (not rules.joins.issuperset(borders))
    flags |= DROPPED * (in_match in rules.drops)
    return program.nodes[reader].next if in_match else None, flags


def compose(outer: Automata, inner: Automata) -> Automata:
    """Split by `outer`, then each of its words by `inner`.

    What `inner` sees ahead depends on where `outer` cuts, and so on its forward state. A backward
    state therefore holds `outer`'s, and one of `inner`'s for each forward state of `outer`.
    """
    paths = len(outer.forward)
    places = _States((0, np.zeros(paths, np.intp).tobytes()), paths)
    backward, every_class = [], np.arange(outer.backward.shape[1])[:, None]
    for place, packed in places.found:
        ahead = np.where(outer.flags[:, place] & OPENS_WORD, 0, np.frombuffer(packed, np.intp))
        earlier = outer.backward[place]
        rows = inner.backward[ahead[outer.forward[:, earlier].T], every_class]
        keys = zip(earlier.tolist(), map(np.ndarray.tobytes, rows), strict=True)
        backward.append(list(map(places.number, keys)))

    outer_places = np.array([place for place, _ in places.found])
    inner_places = np.array([np.frombuffer(packed, np.intp) for _, packed in places.found])
    pairs, forward, flags = _States(0, 8 * len(backward)), [], []
    for pair in pairs.found:
        inner_path, outer_path = divmod(pair, paths)
        first = outer.flags[outer_path, outer_places]
        index = np.where(first & OPENS_WORD, 0, inner_path), inner_places[:, outer_path]
        following = inner.forward[index] * paths + outer.forward[outer_path, outer_places]
        forward.append(list(map(pairs.number, following.tolist())))
        flags.append(first | inner.flags[index])
    return _minimize(Automata(np.array(backward), np.array(forward), np.array(flags)))


def _number_rows(rows: Integers) -> Integers:
    """Equal rows get the same number, and the first gets 0."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])


def _equivalent_states(successors: Integers, outputs: Integers) -> tuple[Integers, Integers]:
    """Moore's algorithm: the group of each state, and a state of each group."""
    groups = _number_rows(outputs)
    while True:
        finer = _number_rows(np.column_stack([groups, groups[successors]]))
        if finer.max() == groups.max():
            return groups, np.unique(groups, return_index=True)[1]
        groups = finer


def _minimize(automata: Automata) -> Automata:
    groups, kept = _equivalent_states(automata.forward, automata.flags)
    forward, flags = groups[automata.forward[kept]], automata.flags[kept]
    groups, kept = _equivalent_states(automata.backward, (4 * forward + flags).T)
    return Automata(groups[automata.backward[kept]], forward[:, kept], flags[:, kept])


def restart_points(automata: Automata) -> Flags:
    """For two classes, whether a word always starts between them, and all goes on as if the text
    had started there."""
    forward, flags = automata.forward, automata.flags
    return _between_classes(automata, (forward == forward[0]) & (flags == flags[0] | OPENS_WORD))


def independent_pairs(automata: Automata, middle: Middle) -> Flags:
    """For two classes, whether a text that is cut between them keeps all its matches."""
    backward, forward, flags = automata.backward, automata.forward, automata.flags
    unchanged = (forward == forward[middle.forward]) & (flags == flags[middle.forward])
    return _between_classes(automata, unchanged, backward == backward[middle.backward])


def middle_states(automata: Automata, classes: Iterable[int]) -> list[Middle]:
    """As at the ends of a text, or as if a character of these classes, in no match, lay beyond."""
    places = [int(automata.backward[0, number]) for number in classes]
    gaps = [place for place in places if not automata.flags[0, place]]
    return [Middle(), *(Middle(place, int(automata.forward[0, place])) for place in gaps)]


def _between_classes(automata: Automata, holds: Flags, if_also: Flags | bool = True) -> Flags:
    """For two classes, whether `holds` is true of all the states that can lie between them.
    `if_also` has the index of the backward table, for the first of the two."""
    # By the backward states before and after the first character, whatever the forward state.
    always = np.array([holds[np.unique(column)].all(axis=0) for column in automata.forward.T])
    by_class = always[automata.backward, np.arange(len(always))[:, None]] & if_also
    return np.array([by_class[column].all(axis=0) for column in automata.backward.T]).T
