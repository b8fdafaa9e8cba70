"""Seeded kernels whose accesses are known, and launches of them whose verdicts follow from those."""
