"""Where a normalizer's result depends on a character's neighbours.

native/tokenizer/symbols/map.h normalizes by one look-up per character, and needs to know when that
is not enough. Each character is followed through the steps, and each step says what it could do
across the edges of the character's output. Every flag may be set too often, never too seldom.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import patterns, unicode
from workbench.tokenizer.builder import Strings
from workbench.tokenizer.records import NormalizerStep, TextPipeline
from workbench.tokenizer.unicode import CODE_POINTS, has_grapheme_class

Flags = NDArray[np.bool_]
_MAX_RULE_PREFIXES = 50_000


class NeedsFullNormalizer(Exception):
    """No table can describe this normalizer, so all text takes the plain preparation."""


@dataclass
class Context:
    """For each of the first code points. Two neighbours may interact if, in either of two
    channels, the first has `right` and the second has `left`."""

    outputs: Strings
    left: Flags = field(init=False)
    right: Flags = field(init=False)
    always: Flags = field(init=False)  # may interact with any neighbour
    looks_back: Flags = field(init=False)  # what comes of it may depend on the text before
    margin: int = 0  # the number of steps that look at neighbours
    has_edge_steps: bool = False  # some step acts on the ends of a span

    def __post_init__(self) -> None:
        count = len(self.outputs.lengths)
        self.left, self.right = np.zeros((2, count), bool), np.zeros((2, count), bool)
        self.always, self.looks_back = np.zeros(count, bool), np.zeros(count, bool)

    @property
    def anchors(self) -> Flags:
        empty = self.outputs.lengths == 0
        return np.asarray(~(self.left.any(axis=0) | self.always | self.looks_back | empty))

    def link(self, channel: int, right: Flags, left: Flags) -> None:
        """A character that has vanished hides its other neighbour, so it links to anything."""
        self.right[channel] |= right
        self.left[channel] |= left | (self.outputs.lengths == 0)


def _table(codes: NDArray[np.integer] | list[int]) -> Flags:
    table = np.zeros(CODE_POINTS, bool)
    table[codes] = True
    return table


def follow_characters(pipeline: TextPipeline, count: int) -> Context:
    """Follow the code points below `count` through the pipeline's normalizer."""
    if (splitter := pipeline["splitter"]) and (
        splitter["steps_in_automata"] < len(splitter["steps"])
        or pipeline["prefix"] != "PREFIX_NEVER"
    ):
        raise NeedsFullNormalizer
    codes = np.arange(count, dtype=np.uint32)
    surrogates = codes >> 11 == 0xD800 >> 11
    codes[surrogates] = 0
    context = Context(Strings(codes, np.arange(count + 1, dtype=np.uint32)))
    context.always |= surrogates  # the plain preparation reports them
    whitespace = _table(unicode.codes_of(unicode.WHITESPACE))
    for step, following in zip(pipeline["steps"], [*pipeline["steps"][1:], None], strict=False):
        outputs = context.outputs
        context.margin += step["kind"] not in ("SUBSTITUTE", "SURROUND")
        context.has_edge_steps |= step["kind"] in ("STRIP_LEFT", "STRIP_RIGHT", "PREPEND")
        match step["kind"]:
            case "CHARSMAP":
                collapses = pipeline["marking"] == "MARK_WORDS" and following is None
                _follow_charsmap(context, step, collapses)
            case "NORMAL_FORM":
                _follow_normal_form(context, step, following)
            case "REPLACE":
                literal = step["data"]
                context.link(
                    1, outputs.last(_table(literal[:-1])), outputs.first(_table(literal[1:]))
                )
            case "STRIP_LEFT" | "STRIP_RIGHT":
                context.looks_back |= outputs.first(whitespace)
            case "REPLACE_PATTERN":
                _follow_pattern(context, step)
        context.looks_back |= outputs.lengths == 0
        context.outputs = outputs.after(step)
    return context


def _follow_pattern(context: Context, step: NormalizerStep) -> None:
    finder = step["finder"]
    if not (finder and finder["automata"]):
        raise NeedsFullNormalizer
    automata, classes = finder["automata"], unicode.values_of(finder["classes"])
    independent = automata["restarts"].reshape(finder["class_count"], -1) > 0
    if patterns.linked_share(independent, classes) > 0.1:  # most text would be one long window
        raise NeedsFullNormalizer
    right, left = patterns.linked_sides(independent, classes)
    context.has_edge_steps |= bool(automata["middle_backward"] or automata["middle_forward"])
    context.link(1, context.outputs.last(right), context.outputs.first(left))


def _follow_normal_form(
    context: Context, step: NormalizerStep, following: NormalizerStep | None
) -> None:
    """Neighbouring marks may change places, and some characters compose with an earlier one."""
    parts = context.outputs.after({**step, "content": step["content"][:0]})
    marks, seconds = unicode.table("combining_ranks") > 0, _table(step["content"][1::3])
    lasting = marks.copy()
    if following and following["kind"] == "SUBSTITUTE" and not len(step["content"]):
        # The order of marks that the next step strips does not show.
        each = Strings.of([chr(code) for code in np.flatnonzero(marks)])
        lasting[marks] = each.after(following).lengths > 0
        context.always |= parts.first(lasting)  # but one that stays can take another's origin
    context.link(1, parts.last(marks) & parts.holds(lasting), parts.first(marks))
    context.always |= parts.first(seconds) | parts.first(marks) & parts.holds(seconds)


def _follow_charsmap(context: Context, step: NormalizerStep, spaces_collapse: bool) -> None:
    """A cluster under six bytes differs from its characters mapped alone in two ways: a rule for
    its first character swallows the rest, or a rule covers several characters."""
    outputs, rules = context.outputs, _short_rules(step)
    joiners = has_grapheme_class("GCB=Extend", "GCB=ZWJ", "GCB=SpacingMark")
    prepends = has_grapheme_class("GCB=Prepend")
    heads = _table([ord(rule) for rule in rules if len(rule) == 1])
    seconds = _table([ord(rule[1]) for rule in rules if len(rule) > 1]) & joiners
    two_bytes, three_bytes = np.arange(CODE_POINTS) < 0x800, np.arange(CODE_POINTS) < 0x10000

    context.always |= outputs.holds(seconds | prepends)
    context.always |= (
        outputs.holds(heads & three_bytes) & outputs.holds(joiners) & (outputs.lengths > 1)
    )
    context.link(0, outputs.last(heads & two_bytes), outputs.first(joiners))
    context.link(
        1, outputs.last(heads & three_bytes & ~two_bytes), outputs.first(joiners & two_bytes)
    )
    # CR LF is one cluster. That changes nothing if it comes to whitespace either way.
    results = Strings.of(["\r", "\n", "\r\n"]).after(step).texts()
    if not (spaces_collapse and all(r and not r.strip(unicode.WHITESPACE) for r in results)):
        context.link(1, outputs.last(_table([0x0D])), outputs.first(_table([0x0A])))
    # Whether these start a cluster depends on the text before them.
    dependent = ("GCB=RI", "GCB=L", "GCB=V", "GCB=T", "GCB=LV", "GCB=LVT")
    context.looks_back |= outputs.first(
        has_grapheme_class(*dependent, "Extended_Pictographic", "InCB=Consonant")
    )


def _short_rules(step: NormalizerStep) -> list[str]:
    """The keys under six bytes in a character map's trie (see native/tokenizer/text/charsmap.h)."""
    units = step["data"].astype(np.int64)
    offsets = units >> 10 << ((units & 0x200) >> 6)
    every_byte = np.arange(1, 256)
    places, keys, rules = offsets[:1], np.zeros((1, 0), np.uint8), []
    for _ in range(5):
        children = places[:, None] ^ every_byte
        labels = units[np.minimum(children, len(units) - 1)] & 0x800000FF
        parent, byte = np.nonzero((children < len(units)) & (labels == every_byte))
        if len(parent) > _MAX_RULE_PREFIXES:
            raise NeedsFullNormalizer
        children = children[parent, byte]
        keys = np.column_stack([keys[parent], every_byte[byte]]).astype(np.uint8)
        places = children ^ offsets[children]
        rules += [key.tobytes() for key in keys[units[children] & 0x100 > 0]]
    try:
        return [rule.decode() for rule in rules]
    except UnicodeDecodeError:
        raise NeedsFullNormalizer from None
