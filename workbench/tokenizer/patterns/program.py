"""A parsed pattern as a graph of nodes, which native/tokenizer/text/backtrack.h can run."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, reduce
from itertools import takewhile
from typing import NamedTuple

from workbench.tokenizer.patterns import syntax
from workbench.tokenizer.patterns.charsets import Charset, union
from workbench.tokenizer.patterns.syntax import Parsed, PatternError, Tree

MAX_NODES = 500_000
MAX_CALL_DEPTH = 20  # the oracle's: a deeper call of a group fails


class Op(IntEnum):
    """`pattern_op` in native/tokenizer/text/splitter.h says what each does."""

    FAIL, MATCH, CHARACTER, EITHER, TEST, AFTER, ATOMIC, COMMIT = range(8)
    CHARACTER_BEFORE, SAVE, SAME, SIMILAR, IS_SET, AT_SEARCH_START = range(8, 14)


FAIL, MATCH = 0, 1  # the first two nodes of every program


class Node(NamedTuple):
    op: Op
    next: int = FAIL
    other: int = FAIL
    argument: int = 0


@dataclass(frozen=True)
class Program:
    """No path comes back to a node without reading a character."""

    nodes: list[Node]
    sets: list[Charset]
    start: int
    groups: int  # how many have their place recorded, the whole match included


def compile_program(parsed: Parsed) -> Program:
    builder = _Builder(parsed)
    try:
        start = builder.build(parsed.tree, MATCH, backward=False)
    except RecursionError:
        raise PatternError("its groups are nested, or call each other, too deeply") from None
    return Program(builder.nodes, list(builder.sets), start, 1 + len(builder.recorded))


def _single_character(tree: Tree) -> Charset | None:
    if isinstance(tree, syntax.Choice) and tree.options:
        sets = [charset for option in tree.options if (charset := _single_character(option))]
        return union(sets) if len(sets) == len(tree.options) else None
    return tree if isinstance(tree, Charset) else None


def _children(tree: Tree) -> tuple[Tree, ...]:
    match tree:
        case syntax.Concat(children) | syntax.Choice(children):
            return children
        case syntax.Repeat(body) | syntax.Group(body):
            return (body,)
    return ()


def _may_be_empty(tree: Tree) -> bool:
    if isinstance(tree, Charset | syntax.Choice):
        return any(map(_may_be_empty, _children(tree)))
    is_optional = isinstance(tree, syntax.Repeat) and tree.least == 0
    return is_optional or all(map(_may_be_empty, _children(tree)))


def _has_empty_loop(tree: Tree) -> bool:
    if isinstance(tree, syntax.Repeat) and tree.most is None and _may_be_empty(tree.body):
        return True
    return any(map(_has_empty_loop, _children(tree)))


class _Builder:
    """Builds from the end to the start: each part is given the node that comes after it."""

    def __init__(self, parsed: Parsed) -> None:
        self.groups = parsed.groups
        numbers = {parsed.groups[r.group].number for r in parsed.references if r.kind != "call"}
        self.recorded = {number: slot for slot, number in enumerate(sorted(numbers), 1)}
        self.nodes = [Node(Op.FAIL), Node(Op.MATCH)]
        self.sets: dict[Charset, int] = {}
        self.call_depth = 0
        self.keeps_cycles = False

    def add(self, op: Op, after: int = FAIL, other: int = FAIL, argument: int = 0) -> int:
        if len(self.nodes) == MAX_NODES:
            raise PatternError(f"it has over {MAX_NODES:,} parts once its repeats are written out")
        self.nodes.append(Node(op, after, other, argument))
        return len(self.nodes) - 1

    def number_of(self, charset: Charset) -> int:
        return self.sets.setdefault(charset, len(self.sets))

    def build(self, tree: Tree, after: int, backward: bool) -> int:
        """A look-behind's body reads `backward`."""
        if charset := _single_character(tree):
            op = Op.CHARACTER_BEFORE if backward else Op.CHARACTER
            return self.add(op, after, argument=self.number_of(charset))
        is_last = self.nodes[after].op in (Op.MATCH, Op.COMMIT) and not backward
        if is_last and not self.keeps_cycles:
            parts = tree.parts if isinstance(tree, syntax.Concat) else (tree,)
            tail = tuple(takewhile(self.is_regular, reversed(parts)))[::-1]
            if any(map(_has_empty_loop, tail)):
                after = self.regular_tail(syntax.Concat(tail), after)
                tree = syntax.Concat(parts[: -len(tail)])
        match tree:
            case syntax.Concat(parts):
                for part in parts if backward else reversed(parts):
                    after = self.build(part, after, backward)
                return after
            case syntax.Choice(options):
                start = FAIL
                for option in reversed(options):
                    first = self.build(option, after, backward)
                    start = first if start == FAIL else self.add(Op.EITHER, first, start)
                return start
            case syntax.Repeat():
                return self.repeat(tree, after, backward)
            case syntax.Look(body, behind, negated):
                outcomes = (FAIL, after) if negated else (after, FAIL)
                if behind and (charset := _single_character(body)):
                    return self.add(Op.AFTER, *outcomes, self.number_of(charset))
                return self.add(Op.TEST, *outcomes, self.build(body, MATCH, behind))
            case syntax.Atomic(syntax.Repeat(Charset() as body, _, None, True) as run):
                # The same as a possessive run, in a form whose failures can be remembered.
                whole = syntax.Look(body, backward, negated=True)
                return self.build(run, self.build(whole, after, backward), backward)
            case syntax.Atomic(body):
                return self.add(Op.ATOMIC, self.build(body, self.add(Op.COMMIT, after), backward))
            case syntax.Group(body, number) if number in self.recorded:
                slot = 2 * self.recorded[number]
                end = self.add(Op.SAVE, after, argument=slot + (not backward))
                return self.add(Op.SAVE, self.build(body, end, backward), argument=slot + backward)
            case syntax.Group(body):
                return self.build(body, after, backward)
            case syntax.Reference():
                return self.reference(tree, after, backward)
        return self.add(Op.SAVE if tree == syntax.Marker("K") else Op.AT_SEARCH_START, after)

    def is_regular(self, tree: Tree) -> bool:
        if isinstance(tree, syntax.Group) and tree.number in self.recorded:
            return False
        kinds = Charset | syntax.Concat | syntax.Choice | syntax.Repeat | syntax.Group
        return isinstance(tree, kinds) and all(map(self.is_regular, _children(tree)))

    def regular_tail(self, tree: Tree, end: int) -> int:
        """The oracle hands the end of a pattern to another engine, which treats a loop that may
        read nothing differently: it visits no node twice between two characters."""
        first, self.keeps_cycles = len(self.nodes), True
        start = self.build(tree, end, backward=False)
        self.keeps_cycles, last = False, len(self.nodes)

        @cache
        def in_order(entry: int) -> int:
            seen, waiting = dict[int, None](), [entry]
            while waiting:
                if (number := waiting.pop()) not in seen:
                    seen[number] = None
                    node = self.nodes[number]
                    waiting += [node.other, node.next] if node.op == Op.EITHER else []
            targets = [number for number in seen if self.nodes[number].op != Op.EITHER]
            return reduce(lambda rest, number: self.add(Op.EITHER, number, rest), targets[::-1])

        for number, node in enumerate(self.nodes[first:last], first):
            if node.op == Op.CHARACTER:
                self.nodes[number] = node._replace(next=in_order(node.next))
        start = in_order(start)
        for number in range(first, last):  # these have cycles, and nothing leads to them now
            if self.nodes[number].op == Op.EITHER:
                self.nodes[number] = Node(Op.FAIL)
        return start

    def reference(self, tree: syntax.Reference, after: int, backward: bool) -> int:
        group = self.groups[tree.group]
        if tree.kind == "call":
            self.call_depth += 1
            start = self.build(group, after, backward) if self.call_depth < MAX_CALL_DEPTH else FAIL
            self.call_depth -= 1
            return start
        slot = 2 * self.recorded[group.number]
        if tree.kind == "set":
            return self.add(Op.IS_SET, after, FAIL, slot)
        if backward:
            raise PatternError("a look-behind refers to a group")
        return self.add(Op.SAME if tree.kind == "same" else Op.SIMILAR, after, after, slot)

    def repeat(self, tree: syntax.Repeat, after: int, backward: bool) -> int:
        def either(again: int) -> Node:
            return Node(Op.EITHER, *((again, after) if tree.greedy else (after, again)))

        if max(tree.least, tree.most or 0) > MAX_NODES:
            raise PatternError(f"it repeats something more than {MAX_NODES:,} times")
        match tree:
            case syntax.Repeat(syntax.Group(syntax.Repeat(most=None)), 0, None, True):
                # The oracle reads `(x+)*` as `(x+)?`, even if the inner repeat is lazy.
                tree = tree if self.recorded else replace(tree, most=1)
        start = after
        if tree.most is None:
            start = self.add(Op.FAIL)
            body = self.build(tree.body, start, backward)
            if self.keeps_cycles:
                self.nodes[start] = either(body)
                if tree.least:
                    return self.build(syntax.Concat((tree.body,) * (tree.least - 1)), body, False)
                return self.add(*either(body)) if _may_be_empty(tree.body) else start
            if _may_be_empty(tree.body):
                body = self.redirect(body, {start: after}, start)
            self.nodes[start] = either(body)
        else:
            for _ in range(tree.most - tree.least):
                start = self.add(*either(self.build(tree.body, start, backward)))
        for _ in range(tree.least):
            start = self.build(tree.body, start, backward)
        return start

    def redirect(self, number: int, copies: dict[int, int], loop: int) -> int:
        """A turn of a loop that reads nothing is its last. So the body's paths that read nothing
        are copied, to end after the loop."""
        node = self.nodes[number]
        if number not in copies:
            copies[number] = number
            if number > loop and node.op not in (Op.CHARACTER, Op.CHARACTER_BEFORE):
                reads = node.op in (Op.SAME, Op.SIMILAR)
                first = node.next if reads else self.redirect(node.next, copies, loop)
                copy = node._replace(next=first, other=self.redirect(node.other, copies, loop))
                copies[number] = number if copy == node else self.add(*copy)
        return copies[number]
