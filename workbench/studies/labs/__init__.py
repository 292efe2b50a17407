"""Eight short labs that grade themselves on a simulated machine: see docs/teaching.md."""
