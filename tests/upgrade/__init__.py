"""This code against the released commit: a rolling upgrade, and the public surface."""
