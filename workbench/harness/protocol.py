"""How long and how often to measure."""

import math
from dataclasses import dataclass

# With fewer samples in one process, the percentile is unavailable.
LEAST_FOR_P50 = 5
LEAST_FOR_P99 = 100


@dataclass(frozen=True)
class Protocol:
    name: str
    rounds: int = 10  # fresh processes for each subject
    warm_up_calls: int = 1_000
    replay_calls: int = 10_000
    replay_s: float = 0.08  # a replay stops at this or at `replay_calls`; its warm-up at a quarter
    patience_s: float = 3.0  # it goes on for up to this long, to get enough samples for a p99
    timeout_s: int = 300  # for one cell, or 0 for none
    counter_rounds: int = 3
    phase_samples: int = 2_000
    window_bytes: int = 24_000  # how much unseen input the simulator counts
    load_together: bool = False  # load several at once on spare cores; timing is still in turn


PROTOCOLS = {
    "quick": Protocol(
        "quick",
        rounds=3,
        replay_s=0.012,
        patience_s=0.06,
        timeout_s=60,
        counter_rounds=1,
        phase_samples=400,
        window_bytes=16_000,
        load_together=True,
    ),
    "full": Protocol("full"),
    "published": Protocol("published", 3, replay_s=math.inf, patience_s=math.inf, timeout_s=0),
}
