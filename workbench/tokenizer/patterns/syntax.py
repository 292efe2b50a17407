"""Parse a pattern as the oracle does: by the rules of the `fancy-regex` crate, which for most files
imitates Oniguruma. Anchors and word boundaries become look-arounds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from workbench.tokenizer.patterns import charsets
from workbench.tokenizer.patterns.charsets import ANY, Charset

MAX_NESTING = 64


class PatternError(Exception):
    pass


@dataclass(frozen=True)
class Concat:
    parts: tuple["Tree", ...] = ()


@dataclass(frozen=True)
class Choice:
    options: tuple["Tree", ...] = ()


@dataclass(frozen=True)
class Repeat:
    body: "Tree"
    least: int
    most: int | None
    greedy: bool = True


@dataclass(frozen=True)
class Look:
    body: "Tree"
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True)
class Atomic:
    body: "Tree"


@dataclass(frozen=True)
class Group:
    body: "Tree"
    number: int


@dataclass(frozen=True)
class Reference:
    r"""To a group: `same` is `\1`, `similar` that with case ignored, `call` is `\g<1>`, and `set`
    the condition of `(?(1)a|b)`."""

    kind: str
    group: int | str


@dataclass(frozen=True)
class Marker:
    r"""`\K` or `\G`."""

    letter: str


Tree = Charset | Concat | Choice | Repeat | Look | Atomic | Group | Reference | Marker


@dataclass(frozen=True)
class Parsed:
    tree: Tree
    groups: dict[int | str, Group]  # by number, and by name
    references: list[Reference]


def parse(pattern: str, oniguruma: bool = True) -> Parsed:
    parser = _Parser(pattern, oniguruma)
    tree = parser.choice()
    if parser.at < len(pattern):
        raise PatternError("a parenthesis is closed that was never opened")
    parser.groups[0] = Group(tree, 0)
    for reference in parser.references:
        if reference.group not in parser.groups:
            raise PatternError(f"there is no group {reference.group}")
    return Parsed(tree, parser.groups, parser.references)


_NEWLINE = Charset.of("\n")
_TEXT_START, _TEXT_END = Look(ANY, behind=True, negated=True), Look(ANY, negated=True)
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_SET_OPERATIONS: dict[str, Callable[[Charset, Charset], Charset]] = {
    "&&": Charset.__and__,
    "--": Charset.__sub__,
    "~~": Charset.__xor__,
}


@cache
def _word(oniguruma: bool, in_class: bool) -> Charset:
    word = charsets.from_table("is_pattern_word")
    if not oniguruma:
        return word
    return (word | Charset.of("" if in_class else "²³¹¼½¾")) - Charset.of("\u200c\u200d")


class _Parser:
    def __init__(self, pattern: str, oniguruma: bool) -> None:
        self.pattern, self.oniguruma = pattern, oniguruma
        self.at = self.depth = self.group_count = 0
        self.flags = {"m"} if oniguruma else set()
        self.groups: dict[int | str, Group] = {}
        self.references: list[Reference] = []

    def take(self, expression: str) -> re.Match[str] | None:
        found = re.compile(expression, re.DOTALL).match(self.pattern, self.at)
        if found:
            self.at = found.end()
        return found

    def expect(self, expression: str, fault: str) -> re.Match[str]:
        if found := self.take(expression):
            return found
        raise PatternError(f"{fault}, at character {self.at}")

    def skip_comments(self) -> None:
        spacing = r"|[ \t\r\n]|#[^\n]*" if "x" in self.flags else ""
        self.take(rf"(?:\(\?#(?:\\.|[^\\)])*\){spacing})*")

    def nest(self, change: int) -> None:
        self.depth += change
        if self.depth > MAX_NESTING:
            raise PatternError(f"it is nested more than {MAX_NESTING} deep")

    def choice(self) -> Tree:
        options = [self.concat()]
        while self.take(r"\|"):
            options.append(self.concat())
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def concat(self) -> Tree:
        parts = []
        self.skip_comments()
        while not self.take(r"(?=[|)]|\Z)"):
            parts.append(self.repeated(self.atom()))
        return parts[0] if len(parts) == 1 else Concat(tuple(parts))

    def repeated(self, tree: Tree) -> Tree:
        self.skip_comments()
        blanks = r"\s*" if "x" in self.flags else ""
        braces = r"\{ (?=[0-9,])([0-9]{0,9}) (,?) ([0-9]{0,9}) \}".replace(" ", blanks)
        found = self.take(rf"[?*+]|{braces}")
        if not found:
            return tree
        if found[0] in _COUNTS:
            least, most = _COUNTS[found[0]]
        else:
            least = int(found[1] or 0)
            most = int(found[3]) if found[3] else None if found[2] else least
        self.skip_comments()
        greedy = bool(self.take(r"\?")) == ("U" in self.flags)
        # To Oniguruma, `a{1,2}+` is a repeat of a repeat, and `a{2,1}` is the possessive one.
        possessive = (found[0] in _COUNTS or not self.oniguruma) and bool(self.take(r"\+"))
        if most is not None and most < least:
            least, most, possessive = most, least, True
        tree = Repeat(tree, least, most, greedy)
        self.nest(+1)
        tree = self.repeated(Atomic(tree) if possessive else tree)
        self.nest(-1)
        return tree

    def atom(self) -> Tree:
        match character := self.expect(r"[^?*+]", "there is nothing to repeat")[0]:
            case "(":
                self.nest(+1)
                tree = self.group()
                self.nest(-1)
                return tree
            case "[":
                return self.bracketed()
            case "\\":
                return self.escape()
            case ".":
                return ANY if "s" in self.flags else ~_NEWLINE
            case "^" if "m" in self.flags:
                more = Look(ANY) if self.oniguruma else Concat()
                return Choice((_TEXT_START, Concat((Look(_NEWLINE, behind=True), more))))
            case "^":
                return _TEXT_START
            case "$":
                return Look(~_NEWLINE, negated=True) if "m" in self.flags else _TEXT_END
        return self.cased(Charset.of(character))

    def cased(self, charset: Charset, negated: bool = False) -> Charset:
        charset = charset.ignoring_case() if "i" in self.flags else charset
        return ~charset if negated else charset

    def rest_of_group(self) -> Tree:
        tree = self.choice()
        self.expect(r"\)", "a parenthesis is not closed")
        return tree

    def group(self) -> Tree:
        if found := self.take(r"\?(<?)([=!])"):
            return Look(self.rest_of_group(), bool(found[1]), found[2] == "!")
        if self.take(r"\?>"):
            return Atomic(self.rest_of_group())
        if self.take(r"\?~"):
            return Repeat(Concat((Look(self.rest_of_group(), negated=True), ANY)), 0, None)
        if self.take(r"\*F(?:AIL)?\)"):
            return Choice()
        if found := self.take(r"\?P([=>])(\w+)\)"):
            return self.reference("same" if found[1] == "=" else "call", found[2])
        if self.take(r"\?\("):
            return self.conditional()
        if found := self.take(r"\?([imsxuU]*)(?:-([imsxU]+))?([:)])"):
            outer = self.flags
            self.flags = (outer | set(found[1])) - set(found[2] or "")
            if found[3] == ")":
                return Concat()
            tree = self.rest_of_group()
            self.flags = outer
            return tree
        name = self.expect(r"\?P?[<'](\w+)[>']|(?!\?)", "this kind of group is unknown")[1]
        self.group_count += 1
        number = self.group_count
        self.groups[number] = self.groups[name or number] = Group(self.rest_of_group(), number)
        return self.groups[number]

    def conditional(self) -> Tree:
        found = self.take(r"(?:([-+]?[0-9]+)|[<'](\w+)[>'])\)")
        test = self.reference("set", found[1] or found[2]) if found else self.group()
        test = test.body if isinstance(test, Group) else test
        then = self.concat()
        self.take(r"\|")
        otherwise = Concat((Look(test, negated=True), self.rest_of_group()))
        return Choice((Concat((Atomic(test), then)), otherwise))

    def reference(self, kind: str, name: str) -> Reference:
        group: int | str = name
        if re.fullmatch(r"[-+]?[0-9]{1,9}", name):
            group = int(name) + {"-": self.group_count + 1, "+": self.group_count}.get(name[0], 0)
        kind = "similar" if kind == "same" and "i" in self.flags else kind
        self.references.append(Reference(kind, group))
        return self.references[-1]

    def escape(self) -> Tree:
        if found := self.take(r"([1-9][0-9]*)|([kg])[<']([-+]?\w+)[>']"):
            return self.reference("call" if found[2] == "g" else "same", found[1] or found[3])
        if not (found := self.take(r"[AzZbBRNOKG]" if self.oniguruma else r"[AzZbBRNOKG<>]")):
            escaped = self.class_escape(in_class=False)
            return self.cased(Charset.of(escaped)) if isinstance(escaped, str) else escaped
        match letter := found[0]:
            case "A":
                return _TEXT_START
            case "z":
                return _TEXT_END
            case "Z":
                return Look(Concat((Repeat(_NEWLINE, 0, None), _TEXT_END)))
            case "R":
                both = Concat((Charset.of("\r"), _NEWLINE))
                return Atomic(Choice((both, Charset.of("\n\v\f\r\x85\u2028\u2029"))))
            case "N" | "O":
                return ANY if letter == "O" else ~_NEWLINE
            case "K" | "G":
                return Marker(letter)
        word = self.cased(_word(self.oniguruma, in_class=False))
        sides = {"b": ("WN", "NW"), "B": ("WW", "NN"), "<": ("NW",), ">": ("WN",)}[letter]
        looks = [(Look(word, True, s[0] == "N"), Look(word, False, s[1] == "N")) for s in sides]
        return Choice(tuple(map(Concat, looks)))

    def class_escape(self, in_class: bool) -> Charset | str:
        """What follows a backslash, and stands for one character."""
        digits = r"[xuU]\{(H{1,8})\}|x(H{2})|u(H{4})|U(H{8})".replace("H", "[0-9a-fA-F]")
        if found := self.take(digits):
            code = int(next(filter(None, found.groups())), 16)
            if code > 0x10FFFF or 0xD800 <= code < 0xE000:
                raise PatternError(f"\\{found[0]} is not a character")
            return chr(code)
        if found := self.take(r"([pP])(?:\{(\^?)([^}]*)\}|(\w))"):
            name = (found[3] or found[4] or "").replace("!=", "=")
            if (charset := charsets.with_property(name)) is None:
                raise PatternError(f"the Unicode property {name!r} is unknown")
            return self.cased(charset, (found[1] == "P") ^ bool(found[2]) ^ ("!=" in found[0]))
        if found := self.take(r"[wW]"):
            return self.cased(_word(self.oniguruma, in_class), found[0] == "W")
        if found := self.take(r"[dDsShH]"):
            name = {"d": "Nd", "s": "space", "h": "xdigit"}[found[0].lower()]
            charset = charsets.ascii_class(name) if name == "xdigit" else None
            charset = charset or charsets.with_property(name) or Charset()
            return ~charset if found[0].isupper() else charset
        known = r"[abefnrtv]|[^a-zA-Z0-9]" + ("|[ABGKNORZgkz]" if in_class else "")
        character = self.expect(known, "this escape is unknown")[0]
        return _CONTROLS.get(character, character)

    def bracketed(self) -> Charset:
        self.nest(+1)
        negated = bool(self.take(r"\^"))
        leading = self.take(r"\]|-*")
        charset = self.class_items([Charset.of(leading[0] if leading else "")])
        while found := self.take(r"&&|--|~~"):
            charset = _SET_OPERATIONS[found[0]](charset, self.class_items([]))
        self.expect(r"\]", "a bracket is not closed")
        self.nest(-1)
        return ~charset if negated else charset

    def class_items(self, items: list[Charset]) -> Charset:
        while not self.take(r"(?=\]|&&|--|~~|\Z)"):
            item = self.class_item()
            if isinstance(item, str) and self.take(r"-(?![-\]]|\Z)"):
                last = self.class_item()
                if not isinstance(last, str) or last < item:
                    raise PatternError(f"the range before character {self.at} is malformed")
                item = Charset.between(ord(item), ord(last))
            items.append(Charset.of(item) if isinstance(item, str) else item)
        return self.cased(charsets.union(items))

    def class_item(self) -> Charset | str:
        start = self.at
        if (found := self.take(r"\[:(\^?)(\w+):\]")) and (known := charsets.ascii_class(found[2])):
            return self.cased(known, bool(found[1]))
        self.at = start + 1
        if self.pattern[start] == "[":
            return self.bracketed()
        return self.class_escape(True) if self.pattern[start] == "\\" else self.pattern[start]
