from hf_eventdiff.metrics import EventTypeF1  # noqa: F401
