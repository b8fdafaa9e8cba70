"""Runs the test programs under clsan and compares its findings with those that their source expects."""
