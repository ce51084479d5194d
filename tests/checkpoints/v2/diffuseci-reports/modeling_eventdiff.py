from hf_eventdiff import DiffusECIConfig, DiffusECIForEventCausality  # noqa: F401
