from hf_eventdiff.metrics import CausalityF1  # noqa: F401
