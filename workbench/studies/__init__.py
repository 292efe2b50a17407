"""Studies: declarations of subjects, workloads, published figures and claims."""
