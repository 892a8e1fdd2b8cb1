"""Speed beside the best peers. Each module that defines `run(bench)` is an area."""
