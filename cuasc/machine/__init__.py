"""The host-side scheduler: memory, cores, pipes, and the runners that execute emitted code."""
