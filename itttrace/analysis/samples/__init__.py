"""What a sampling profiler's samples mean: whose they are, and their call stacks."""
