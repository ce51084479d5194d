from hf_eventdiff.metrics import EventSequenceF1  # noqa: F401
