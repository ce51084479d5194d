"""Extraction from more documents than fit in memory, on any number of processes."""
