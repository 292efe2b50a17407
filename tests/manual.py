"""The manual's examples, and the command that runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def python(*arguments, cwd=None, **environment):
    line = [sys.executable, *map(str, arguments)]
    options = {"capture_output": True, "text": True, "cwd": cwd}
    return subprocess.run(line, env={**os.environ, **environment}, **options)


def command(*arguments, **more):
    return python("-m", "workbench", *arguments, **more)
