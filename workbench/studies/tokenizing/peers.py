"""Other people's tokenizers as subjects, each at a pinned version."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workbench.errors import WorkbenchError
from workbench.harness.installs import Package
from workbench.harness.subject import Launch, Subject
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain
from workbench.studies.tokenizing import calls, loaders, peer_files
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.oracle import ORACLE

_EVERY_FAMILY = ("Unigram", "BPE", "WordPiece")
_WITH_OFFSETS = ("tokenizers-0.22", "tokenizers-0.23", "iree-tokenizer", "tokie")


@dataclass(frozen=True)
class _Peer:
    package: Package
    colour: str
    module: str
    call: str  # its fastest from one string to ids
    loader: Callable[..., calls.Calls]
    families: tuple[str, ...] = _EVERY_FAMILY
    files: Callable[[Model], dict[str, Any]] = lambda _: {}


_PEERS = {
    "tokenizers-0.22": _Peer(  # the Unigram post's reference
        Package("tokenizers", "0.22.2"),
        "navy",
        "tokenizers",
        "encode_batch_fast",
        loaders.tokenizers_0,
        ("Unigram",),
    ),
    "tokenizers-0.23": _Peer(
        Package("tokenizers", "0.23.3"),
        "charcoal",
        "tokenizers",
        "encode_batch_fast",
        loaders.tokenizers_0,
    ),
    "tokenizers-1.0": _Peer(ORACLE, "grey", "tokenizers", "encode", loaders.tokenizers_1),
    "sentencepiece": _Peer(
        Package("sentencepiece", "0.2.3"),
        "wine",
        "sentencepiece",
        "encode_as_numpy",
        loaders.sentencepiece,
        ("Unigram",),
        peer_files.for_sentencepiece,
    ),
    "fastokens": _Peer(
        Package("fastokens", "0.3.5"), "wine", "fastokens", "encode", loaders.fastokens, ("BPE",)
    ),
    "gigatoken": _Peer(
        Package("gigatoken", "0.10.0"), "jade", "gigatoken", "encode", loaders.gigatoken, ("BPE",)
    ),
    "iree-tokenizer": _Peer(
        Package("iree-tokenizer", "0.3.0"),
        "rose",
        "iree.tokenizer",
        "encode_to_array",
        loaders.iree,
    ),
    "splintr-rs": _Peer(
        Package("splintr-rs", "0.22.0"), "purple", "splintr", "encode_flat", loaders.splintr
    ),
    "tokie": _Peer(Package("tokie", "0.1.4"), "brown", "tokie", "encode", loaders.tokie),
    "nanotoken": _Peer(
        Package("nanotoken", "0.1.0"),
        "jade",
        "nanotoken",
        "encode",
        loaders.nanotoken,
        ("WordPiece",),
    ),
    "tiktoken": _Peer(
        Package("tiktoken", "0.14.0"),
        "steel",
        "tiktoken.load",
        "encode_to_numpy",
        loaders.tiktoken,
        ("BPE",),
        peer_files.for_tiktoken,
    ),
}
NAMES = tuple(_PEERS)

# Those of a quick run: both releases of the reference, and the strongest other peer.
QUICK = {
    "Unigram": ("tokenizers-0.23", "tokenizers-1.0", "sentencepiece"),
    "BPE": ("tokenizers-0.23", "tokenizers-1.0", "fastokens"),
    "WordPiece": ("tokenizers-0.23", "tokenizers-1.0", "splintr-rs"),
}


def package_of(name: str) -> Package:
    return _PEERS[name].package


def peers(model: Model) -> list[Subject]:
    """Every one that reads this family of models."""
    return [_subject(name, p, model) for name, p in _PEERS.items() if model.family in p.families]


def _subject(name: str, peer: _Peer, model: Model) -> Subject:
    def launch(_toolchain: Toolchain) -> Launch:
        try:
            arguments = {"library": peer.loader, **model.for_loader, **peer.files(model)}
        except OSError as error:
            raise WorkbenchError(f"cannot write {error.filename}: {error.strerror}") from error
        details = {"version": peer.package.version}
        return Launch(calls.load, arguments, (peer.module,), (peer.package,), details=details)

    def cannot(workload: Workload) -> str:
        needs_offsets = workload.parameters.get("task") == "offsets"
        return "it gives no offsets" if needs_offsets and name not in _WITH_OFFSETS else ""

    about = f"{peer.package.name} {peer.package.version}: {peer.call}"
    return Subject(name, "peer", about, launch, cannot=cannot, colour=peer.colour)
