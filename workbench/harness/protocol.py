"""How long and how often to measure."""

import math
from dataclasses import dataclass

# With fewer samples in one process, the percentile is unavailable.
LEAST_FOR_P50 = 5
LEAST_FOR_P99 = 100


@dataclass(frozen=True)
class Protocol:
    name: str
    rounds: int  # fresh processes for each subject
    replay_s: float  # a replay stops at this or at `replay_calls`; its warm-up gets a quarter
    patience_s: float  # ...but goes on for this long to get enough samples for a p99
    timeout_s: int  # for one cell, or 0 for none
    window_bytes: int  # how much unseen input the simulator sees
    warm_up_calls: int = 1_000
    replay_calls: int = 10_000
    load_together: bool = False  # load on spare cores, several at once; timing is still in turn


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("quick", 3, 0.02, 0.06, timeout_s=60, window_bytes=16_000, load_together=True),
        Protocol("full", 10, 0.08, 3.0, timeout_s=300, window_bytes=24_000),
        Protocol("published", 3, math.inf, math.inf, timeout_s=0, window_bytes=24_000),
    )
}
