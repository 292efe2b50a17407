"""What the tokenizer studies share: the plan, peers, the oracle, workloads, loading a stage."""
