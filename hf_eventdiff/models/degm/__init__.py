"""DEGM (Zhu et al. 2023): a diffusion model of event graphs."""

from .collator import DEGMCollator
from .configuration import DEGMConfig
from .modeling import DEGMForSchemaGeneration

__all__ = ["DEGMCollator", "DEGMConfig", "DEGMForSchemaGeneration"]
