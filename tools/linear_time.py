"""Time the worst texts at 1 MB and 10 MB. Linear time gives a ratio near 10.

python tools/linear_time.py MODEL...
"""

import sys
from functools import partial
from timeit import timeit

from workbench import Tokenizer
from workbench.corpus.hostile import HOSTILE_RUNS

for model in sys.argv[1:]:
    tokenizer = Tokenizer.load(model)
    print(model)
    for name, unit in HOSTILE_RUNS.items():
        texts = (unit * (size // len(unit.encode())) for size in (10**6, 10**7))
        small, large = (timeit(partial(tokenizer.encode, text), number=1) for text in texts)
        print(f"  {name:30}{small * 1e3:8.1f} ms{large * 1e3:9.1f} ms{large / small:7.1f}x")
