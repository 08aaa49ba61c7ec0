"""Real firmware, compilers and outside clients for tests and benchmarks. Linux only."""
