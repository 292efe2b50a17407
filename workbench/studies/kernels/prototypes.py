"""A function's prototype as cffi needs it: the one that a user wrote, or read off the source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.errors import WorkbenchError

_NOT_CODE = re.compile(
    r'extern\s*"C"\s*\{?|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.[^\'\n]*|[^\'\\\n])\''
    r"|^[ \t]*#(?:\\\n|[^\n])*",
    re.DOTALL | re.MULTILINE,
)
_ORNAMENTS = re.compile(
    r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|\[\[.*?\]\]|\bstd::(?=\w+_t\b)"
    r"|\b(?:static|inline|extern|noexcept|_*restrict_*)\b"
)
_FUNCTION = re.compile(r"(\w+)\s*\(([^;]*)\)$")
_BUILT_IN = {"void", "char", "short", "int", "long", "unsigned", "signed", "float", "double"}


@dataclass(frozen=True)
class Prototype:
    name: str
    parameters: tuple[str, ...]  # their names
    text: str  # with no semicolon
    typedefs: tuple[str, ...] = ()


def parse(declaration: str) -> Prototype:
    """
    >>> parse("int f(const int *keys, size_t count, float sums[4], char *);").parameters
    ('keys', 'count', 'sums', 'argument 4')
    >>> parse("const tree *grow(int depth)").typedefs
    ('typedef ... tree;',)
    """
    before, _, text = declaration.rstrip("; \n").rpartition(";")
    typedefs, text = [f"{before};"] if before else [], " ".join(_ORNAMENTS.sub(" ", text).split())
    if not (found := _FUNCTION.search(text)):
        raise WorkbenchError(f"{declaration!r} is no prototype, such as 'int twice(int x)'.")
    # What a pointer to an unknown type points at is the function's own business.
    for name in dict.fromkeys(re.findall(r"(?<!struct )\b(\w+)(?: const)? ?\*", text)):
        if name not in {*_BUILT_IN, "const"} and _fault([*typedefs, f"{name} *is_known(void);"]):
            typedefs.append(f"typedef ... {name};")
    if fault := _fault([*typedefs, f"{text};"]):
        raise WorkbenchError(
            f"Cannot read the prototype {text!r}: {fault}. Its types must be numbers or pointers."
        )
    names = (re.search(r"[\s*](\w+)\s*(\[.*)?$", each.strip()) for each in found[2].split(","))
    parameters = tuple(name[1] if name else f"argument {at}" for at, name in enumerate(names, 1))
    return Prototype(found[1], parameters, text, tuple(typedefs))


def declarations(prototypes: Sequence[Prototype]) -> str:
    typedefs = dict.fromkeys(line for each in prototypes for line in each.typedefs)
    return "\n".join([*typedefs, *(f"{each.text};" for each in prototypes)])


def defined_in(source: str, with_static: bool = True) -> dict[str, str]:
    """The declaration of each function, after the file's typedefs of numbers.

    >>> defined_in('typedef int key; /* f(x) { */ extern "C" { key g(key a) { return a; } }')
    {'g': 'typedef int key; key g(key a)'}
    """
    typedefs: list[str] = []
    found = {}
    for text, end in _top_level(_NOT_CODE.sub(" ", source)):
        text = re.sub(r"^using (\w+) = (.*)", r"typedef \2 \1", text)
        plain = " ".join(_ORNAMENTS.sub(" ", text).split())
        if end == ";" and re.fullmatch(r"typedef (?!struct|union|enum)[\w *]+", plain):
            typedefs += [] if _fault([*typedefs, f"{plain};"]) else [f"{plain};"]
        elif end == "{" and (function := re.fullmatch(r"[^(=]*?[ *&](\w+) ?\(.*\)", plain)):
            is_helper = re.search(
                r"\b(static|template|inline|constexpr)\b", text.split(function[1] + "(")[0]
            )
            if with_static or not is_helper:
                found[function[1]] = " ".join([*typedefs, plain])
    return found


def _top_level(code: str) -> Iterator[tuple[str, str]]:
    """What stands outside all braces, cut at each `;` and `{`."""
    depth = 0
    for text, end in re.findall(r"([^;{}]*)([;{}])", code):
        if depth == 0:
            yield " ".join(text.split()), end
        depth = max(depth + (end == "{") - (end == "}"), 0)


def _fault(lines: Sequence[str]) -> str:
    import cffi  # workers have no need of its parser

    try:
        cffi.FFI().cdef("\n".join(lines))
    except (cffi.CDefError, cffi.FFIError) as error:
        return str(error).partition("\n")[0]
    return ""
