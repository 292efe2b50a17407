"""Print how long whole commands take, as a user waits for them.

    python tools/timings.py [MEGABYTES]

The text is NTREX and WikiText-2, repeated to that size (1,000). It needs three times as much disk.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from workbench.corpus import catalog
from workbench.lab import reference
from workbench.tokenizer.locate import locate

XLM_R = "FacebookAI/xlm-roberta-base"
MODELS = (XLM_R, "openai-community/gpt2", "google-bert/bert-base-uncased")
# Started from here, a command would inherit this process's peak memory. So a small one starts it.
_TIME = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def show(name, *arguments, repeats=1):
    line = [sys.executable, "-c", _TIME, sys.executable, *arguments]
    runs = sorted([*map(float, subprocess.check_output(line).split())] for _ in range(repeats))
    seconds, kilobytes = runs[repeats // 2]
    print(f"| {name} | {seconds:.2f} s | {kilobytes / 1000:.0f} MB |", flush=True)


def command(line, repeats=1):
    show(f"`workbench {line}`", "-m", "workbench", *shlex.split(line), repeats=repeats)


def code(name, source, repeats=1):
    show(name, "-c", f"import workbench; {source}", repeats=repeats)


def write_texts(megabytes):
    names = [*catalog.catalog().groups["ntrex"], "wikitext-2"]
    text = "".join(file.read_text("utf-8") for name in names for file in catalog.fetch(name))
    lines = (json.dumps({"text": line}, ensure_ascii=False) + "\n" for line in text.split("\n"))
    for file, content in {"big.txt": text.encode(), "big.jsonl": "".join(lines).encode()}.items():
        with Path(file).open("wb") as stream:
            stream.writelines([content] * max(round(megabytes * 1e6 / len(content)), 1))
    Path("line.txt").write_text("One line.\n")


def main(megabytes):
    write_texts(megabytes)
    reference.load("unigram").save(Path("run"))
    command("--help", repeats=3)
    code("`from workbench import Tokenizer`", "workbench.Tokenizer", repeats=3)
    os.environ["WORKBENCH_CACHE"] = str(Path("cache").absolute())
    calls = {model: f"Tokenizer.load({str(locate(model))!r}).encode('a')" for model in MODELS}
    for name, call in {**calls, "`Drafter()`": "Drafter()"}.items():
        code(f"{name}, the first time", f"workbench.{call}")
        code(f"{name}, from then on", f"workbench.{call}", repeats=3)
    code("A model by its hub name", f"workbench.Tokenizer.load({XLM_R!r})", repeats=3)
    Path("xlm-r.json").symlink_to(locate(XLM_R))
    command("encode xlm-r.json line.txt", repeats=3)
    for source, target in [("txt", "npy"), ("txt", "txt"), ("txt", "jsonl"), ("jsonl", "npy")]:
        command(f"encode xlm-r.json big.{source} --out ids.{target}")
        Path(f"ids.{target}").unlink()
    for options in ("", " --format csv", " --format html", " --figures figures"):
        command(f"report run{options}")
    command("compare run run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 1000)
