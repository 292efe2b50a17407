"""Check on x86-64, under qemu-user, that the library is exact on Arm and the trace probe works.

    apt install qemu-user gcc-aarch64-linux-gnu
    micromamba create --prefix /tmp/arm --platform linux-aarch64 --channel conda-forge python=3.11
    python tools/check_arm.py /tmp/arm [MODEL]...

The oracle answers here, and this machine's build gives the offsets. An Arm Python then compiles
the tables and the C, and must agree.
"""

import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path[:0] = [
    str(ROOT / each) for each in ("", "tests/tokenizer", "tests/drafter", "tests/studies/lookup")
]

ONE_OF_EACH_FAMILY = ("xlm-r", "gpt2", "mbert")
LIBRARY_NEEDS = ("cffi", "filelock", "msgspec", "numpy", "platformdirs", "regex", "xxhash")
TRACE_NEEDS = ("capstone", "pyelftools")


def case_of(name):
    import reference
    import samples

    path, tokenizer = reference.path_of(name), reference.tokenizer_of(name)
    texts = samples.edge_cases() + samples.documents() + samples.random_texts(tokenizer, 6000)
    ids = [row.tolist() for row in reference.expected_ids(path, texts)]
    offsets = tokenizer.encode_batch(texts, char_offsets=True).char_offsets.tolist()
    return name, path, texts, ids, reference.ask_oracle(path, "tokenizer.decode", ids), offsets


def on_host(prefix, *names):
    python = Path(prefix, "bin/python3").resolve(strict=True)
    packages = Path(prefix, "workbench-packages")
    if not packages.exists():
        wheels = ["--platform=manylinux_2_28_aarch64", "--platform=manylinux2014_aarch64"]
        wheels += [f"--python-version={python.name.removeprefix('python')}", "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", f"--target={packages}"]
        subprocess.run([*pip, *wheels, *LIBRARY_NEEDS, *TRACE_NEEDS], check=True)
    return subprocess.run(
        ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", python, __file__],
        input=pickle.dumps([case_of(name) for name in names or ONE_OF_EACH_FAMILY]),
        env=os.environ | {"PYTHONPATH": str(packages), "CC": "aarch64-linux-gnu-gcc"},
    ).returncode


def on_arm():
    from replaying import check_streams
    from trace_on_arm import check_trace

    from workbench import Tokenizer

    for name, path, texts, ids, decoded, offsets in pickle.load(sys.stdin.buffer):
        tokenizer = Tokenizer.load(path)
        batch = tokenizer.encode_batch(texts, threads=2)
        for text, row, expected, spelled in zip(texts, batch, ids, decoded, strict=True):
            assert tokenizer.encode(text).tolist() == row.tolist() == expected, (name, text)
            assert tokenizer.decode(row) == spelled, (name, text)
        assert tokenizer.encode_batch(texts, char_offsets=True).char_offsets.tolist() == offsets
        print(f"{name}: {len(texts):,} texts and {len(batch.ids):,} ids agree", flush=True)
        if name == "xlm-r":
            check_trace(path, [text for text in texts if 200 < len(text) < 3000][:12])
    check_streams("fast", range(200))
    print("drafter: 200 random scenarios agree with the rules")


if __name__ == "__main__":
    if platform.machine() == "aarch64":
        on_arm()
    else:
        sys.exit(on_host(*sys.argv[1:]) if sys.argv[1:] else __doc__)
