"""The machine itself as a study: what a cache miss, a page walk, a branch and a malloc cost."""
