"""All of the C, and the build that compiles it on first use."""
