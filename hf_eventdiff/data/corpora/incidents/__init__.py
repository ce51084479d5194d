"""The incident corpus: model-labelled passages of real reports. `guide.md` is its labelling scheme."""

from .builder import Incidents

__all__ = ["Incidents"]
