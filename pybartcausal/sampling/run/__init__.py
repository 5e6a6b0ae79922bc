"""Running chains: their state, threads and checkpoints."""
