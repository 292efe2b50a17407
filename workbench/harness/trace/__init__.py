"""Trace a subject's machine code, and simulate a core that runs it: see docs/trace.md."""
