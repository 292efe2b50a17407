"""The real peer: llama.cpp's `llama-lookup-stats`, on exactly our tokens.

Its tools take text and a model, of which they use only the vocabulary. So they get a dummy model
whose every token is one character, and the ids written in those characters.
"""

import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from workbench.errors import WorkbenchError
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload

NAME = "llama.cpp"
INSTALL = "micromamba install -c conda-forge llama.cpp"

_FIRST_CHARACTER = 0x10000
_TRIES = 10
_WIDTH = 32  # of the dummy's embeddings
_CONTEXT_UNIT = 256  # it rounds a context up to a multiple of this


def is_installed() -> bool:
    return shutil.which("llama-lookup-stats") is not None


def write_model(path: Path, vocabulary: int) -> Path:
    import gguf

    # The last token, which no text holds, stands in for every special one.
    tokens = [chr(_FIRST_CHARACTER + each) for each in range(vocabulary)] + ["<special>"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(1 << 20)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    for name in (writer.add_unk_token_id, writer.add_bos_token_id, writer.add_eos_token_id):
        name(vocabulary)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_tensor("token_embd.weight", np.zeros((len(tokens), _WIDTH), np.float16))
    for part in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{part}.weight", np.zeros((_WIDTH, _WIDTH), np.float16))
    for part in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{part}.weight", np.ones(_WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def run_tool(tool: str, model: Path, ids: Iterable[int], *options: object) -> str:
    """Run `llama-lookup-TOOL` on these ids, and return what it logged."""
    text = model.with_suffix(".txt")
    text.write_text("".join(chr(_FIRST_CHARACTER + each) for each in ids), encoding="utf-8")
    common = ["-m", model, "-f", text, "-t", 1, "--offline", "--no-escape"]
    command = [f"llama-lookup-{tool}", *map(str, [*common, *options])]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        last = result.stderr.strip().rpartition("\n")[2]
        raise WorkbenchError(f"{command[0]} failed with status {result.returncode}: {last}")
    return result.stderr


def replay(
    model: Path, ids: Sequence[int], chunk: int, max_draft: int, *options: object
) -> dict[str, float]:
    """Its own figures. It reads the clock round every call, and does not time merging."""
    if chunk % _CONTEXT_UNIT:
        raise WorkbenchError(f"its chunks are multiples of {_CONTEXT_UNIT} tokens")
    for _ in range(_TRIES):  # it logs on a thread, and on a busy machine may exit before that ends
        log = run_tool("stats", model, ids, "-c", chunk, "--spec-draft-n-max", max_draft, *options)
        if re.search(r"n_accept += \d+\n", log):
            break
    printed = {name: float(value) for name, value in re.findall(r"(\w+) += +([\d.]+\d|\d)", log)}
    try:
        drafted, accepted = printed["n_drafted"], printed["n_accept"]
        found = {"drafted": drafted, "accepted": accepted, "load_ms": printed["t_draft_flat"]}
        if drafted:
            found |= {
                "draft_us": 1e3 * printed["t_draft"] / drafted,
                "acceptance": accepted / drafted,
            }
    except KeyError as missing:
        raise WorkbenchError(f"llama-lookup-stats did not print {missing}") from None
    return found


def subject(folder: Path, vocabulary: int, max_draft: int) -> Subject:
    def launch(_: object) -> Launch:
        if not is_installed():
            raise WorkbenchError(f"llama-lookup-stats is not on PATH ({INSTALL})")
        model = folder / "dummy.gguf"
        if not model.exists():
            write_model(model, vocabulary)
        command = ["llama-lookup-stats", "--version"]
        printed = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        version = re.search(r"version: (.*)", printed)
        details = {"version": version[1] if version else "unknown"}
        return Launch(_load, {"model": model, "max_draft": max_draft}, details=details)

    return Subject(NAME, "peer", "llama-lookup-stats, timed by itself; its ties differ", launch)


def _load(model: Path, max_draft: int) -> Loaded:
    def figures(workload: Workload) -> dict[str, float]:
        ids = np.frombuffer(b"".join([*workload.warm_up, *workload.inputs]), np.int32).tolist()
        static = workload.details.get("static")
        options = ["-lcs", model.with_name(f"{static}.llama.cpp")] if static else []
        # It drops a last chunk that fits exactly, hence one more token.
        return replay(model, [*ids, 0], int(workload.parameters["chunk"]), max_draft, *options)

    return Loaded(None, figures=figures)
