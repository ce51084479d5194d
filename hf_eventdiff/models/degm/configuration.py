"""The settings of DEGM."""

from typing import Any

from ...errors import InputError
from ...scheduling import DiffusionScheduler
from ..base import EventDiffConfig


class DEGMConfig(EventDiffConfig):
    """The defaults are the `default` preset; `DEGMConfig.from_preset("paper")` is the published model.

    Args:
        event_types: The type vocabulary. PAD comes after it.
        max_events: m, the number of slots. Larger graphs are condensed to fit.
        hidden_size: d, the width of embeddings and encoders.
        num_layers: l, the depth of each of the shared, type and structure encoders.
        num_attention_heads: Heads of the additive attention.
        edge_hidden_size: The width of the edge classifier.
        bilinear_edges: Add a bilinear term to the edge classifier.
        embedding_norm: The length of a type's embedding. The noise has unit variance in each dimension.
        residual: Pre-norm residual blocks. `False` takes equation 9 literally.
        layer_norms: LayerNorms in those blocks and after the type and structure encoders. The paper has none.
        rescale_logits: Keep the type logits at one scale whatever `embedding_norm` is. Equation 11 does not.
        relative_positions: Let attention and the edge classifier see how far apart two slots are.
        objective: `"cross_entropy"` (equation 11) or `"diffusion_lm"` (equation 1).
        structure_loss: `"mse"` over all slots (equation 12), or `"bce"` over those that hold events.
        structure_loss_weight: Lambda.
        num_orders: Fixed topological orders for each graph. `None` draws a new one each time.
        clean_rate: The share of training examples at the lowest noise level, where edges are read.
        inpainting_rate: The share of training examples that complete a partial graph. At 0 the model cannot.
        scheduler: The arguments of `DiffusionScheduler`.
        num_inference_steps: Denoising steps of `generate`.
        denoise_from: The representation that sampling goes on from: `"type"` or `"structure"`.
        feed_back: Use that representation as the next latent (equation 15), instead of a scheduler step.
        edge_pass: Read edges in one more pass, over the rounded types. The paper, like `feed_back`, reads them from
            the last denoising step.
        edge_threshold: Tau: keep the edges above it (equation 17). `None` draws each edge by its probability.
        edge_temperature: Below 1, sampling draws fewer of the unlikely edges.
        dropout: Dropout in the encoders.
    """

    model_type = "degm"

    event_types: list[str] | None = None
    max_events: int = 50
    hidden_size: int = 64
    num_layers: int = 2
    num_attention_heads: int = 2
    edge_hidden_size: int = 32
    bilinear_edges: bool = True
    embedding_norm: float = 3.0
    residual: bool = True
    layer_norms: bool = True
    rescale_logits: bool = True
    relative_positions: bool = True
    objective: str = "cross_entropy"
    structure_loss: str = "bce"
    structure_loss_weight: float = 1.0
    num_orders: int | None = None
    clean_rate: float = 0.35
    inpainting_rate: float = 0.25
    scheduler: dict | None = None
    num_inference_steps: int = 10
    denoise_from: str = "type"
    feed_back: bool = False
    edge_pass: bool = True
    edge_threshold: float | None = None
    edge_temperature: float = 0.6
    dropout: float = 0.0

    def __post_init__(self, **kwargs: Any) -> None:
        self.event_types = list(self.event_types or [])
        if self.scheduler is None:
            self.scheduler = {
                "num_train_timesteps": 100,
                "beta_schedule": "sqrt",
                "prediction_type": "sample",
                "sampler": "ddim",
            }
        scheduler = DiffusionScheduler(**self.scheduler)
        scheduler.set_timesteps(self.num_inference_steps)
        if scheduler.config.prediction_type != "sample":
            raise InputError('DEGM predicts the clean sample, so its scheduler needs prediction_type="sample".')
        self._check_choice("objective", "cross_entropy", "diffusion_lm")
        self._check_choice("structure_loss", "bce", "mse")
        self._check_choice("denoise_from", "type", "structure")
        if self.max_events < 2 or self.hidden_size % self.num_attention_heads:
            raise InputError("max_events must be at least 2, and hidden_size a multiple of num_attention_heads.")
        if len(set(self.event_types)) != len(self.event_types):
            raise InputError("event_types holds a type twice.")
        super().__post_init__(**kwargs)

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        paper = {
            "hidden_size": 256,
            "num_layers": 4,
            "num_attention_heads": 1,
            "edge_hidden_size": 256,
            "bilinear_edges": False,
            "layer_norms": False,
            "rescale_logits": False,
            "relative_positions": False,
            "clean_rate": 0.0,
            "structure_loss": "mse",
            "num_orders": 1,
            "inpainting_rate": 0.0,
            "num_inference_steps": 100,
            "edge_pass": False,
            "edge_temperature": 1.0,
        }
        return {"default": {}, "paper": paper}

    @property
    def pad_index(self) -> int:
        return len(self.event_types or ())
