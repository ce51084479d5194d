"""DiffusECI (Man, Dernoncourt and Nguyen 2024): event causality by diffusion over label representations."""

from .collator import DiffusECICollator
from .configuration import DiffusECIConfig
from .modeling import DiffusECIForEventCausality

__all__ = ["DiffusECICollator", "DiffusECIConfig", "DiffusECIForEventCausality"]
