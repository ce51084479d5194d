from hf_eventdiff.metrics import IncidentScores  # noqa: F401
