"""Bundled checkpoints, cards and publishing."""
