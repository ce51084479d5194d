"""Bytes, text, limits and atomic writes. Nothing here knows of events."""
