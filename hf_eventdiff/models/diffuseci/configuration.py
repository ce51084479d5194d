"""The settings of DiffusECI."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from ...errors import InputError
from ...scheduling import DiffusionScheduler
from ..base import EventDiffConfig

REPORT_FIELDS = ("phrase", "stated", "same", "root")
_DOCUMENT_OPTIONS = (
    "related_pairs",
    "graph_layers",
    "standardize_vectors",
    "attention_network",
    "role_size",
    "mirrored_pairs",
    "report_fields",
    "false_events",
)


class DiffusECIConfig(EventDiffConfig):
    """The fields' defaults are the `plain` preset. `from_preset("default")` has the settings of `causality-en`, and
    `from_preset("paper")` those of the published model.

    Args:
        encoder_config: The config of a RoBERTa-like encoder.
        encoder_name_or_path: Where the encoder's pretrained weights and tokenizer came from.
        encoder_revision: The commit of that repository.
        encoder_subfolder: Their folder in it.
        adapter: The LoRA settings of a checkpoint that holds only an adapter and heads, else `None`.
        language: The language code for sentence splitting, and for label sentences (English if it has none).
            With `"mul"`, a class is represented by the mean of its sentences in all five languages.
        context: `"document"` encodes each text once, finds triggers, and filters pairs before the denoiser.
            `"pair"` encodes the sentences around each pair, and needs given events.
        normalize_text: Read text in lower case and unwrapped, with hyphenated words whole and with a token at the end
            of each paragraph, heading and list item.
        report_fields: Which of `phrase`, `stated`, `same` and `root` the model predicts. Training sets it to
            those that the data has.
        event_types: The names that an event's `type` is chosen from. Training takes them from the data too.
        links_every_mention: Report a link for each pair of mentions, as ESL and MECI label them, and not one for two
            occurrences. Training sets it from data that has `same`.
        window_size: The most tokens that the encoder reads at once.
        window_overlap: The tokens of the previous window that a window of a document starts with.
        context_sentences: The sentences kept on each side of an event when `context` is `"pair"`.
        middle_layer: Put the output of the block at this share of the encoder's depth beside its last output.
        max_pair_distance: The most words between two events that are still scored. `None` scores every pair.
        predict_direction: Whether the classes tell cause from effect.
        num_annotation_styles: Output layers for corpora that were labelled to different guidelines. Predictions
            use style 0.
        pair_size: The width of a pair's vector and of the classifier.
        cue_words: Also describe a pair by the plain words around and between its events, where connectives stand.
        standardize_vectors: Give each channel of the token vectors the same spread. See `fit_standardization`.
        attention_network: Also read the encoder's attention between the events through a small network.
        role_size: The width of each event's vectors as a cause and as an effect, whose product adds to a link's logit
            whichever event comes first. `None` leaves them out.
        mirrored_pairs: Give each direction half of a pair's vector, and share the weights that read the events between
            the halves.
        event_scale: The scale of the events' own vectors in a pair's. Below 1, a model learns more from their context.
        event_dropout: The share of events whose own vector is hidden in training, so that pairs are not memorised.
        false_events: The most falsely found events that join the pairs in training, for each labelled one.
        filter_threshold: Pairs that the cheap scorer gives less than this keep its score and skip the denoiser.
        related_pairs: Score each pair a second time, knowing the first scores of the pairs around it.
        graph_layers: The depth of the network that denoises a document's links together, and so infers some from those
            that are `known`. With 0, as in a model without direction, a known pair changes no other.
        label_generator: What predicts the label representation: `"diffusion"`, or one of the paper's ablations:
            `"transformer"` (TRANS), `"feed_forward"` (FF) or `"none"` (the encoder only).
        label_events: Whether the label sentence names the two events. Without them there is one label
            representation a class, computed once. Needs `context="pair"`.
        label_size: Standardise those representations and reduce each to one vector of this size. `None` keeps 9 x d.
        classifier_input: The label representation that the classifier trains on: `"generated"` or `"gold"`.
        denoiser_size: The width of the adjustment network.
        denoiser_layers: K, its depth.
        denoiser_heads: Its attention heads.
        denoiser_output_layer: End it in a LayerNorm and a linear layer, which the paper does not. A network that
            predicts noise then cannot follow its input's mean and scale, and sampling diverges.
        scheduler: The arguments of `DiffusionScheduler`.
        num_inference_steps: L, the denoising steps of a prediction.
        diffusion_loss_weight: The weight of the denoising loss.
        trigger_loss_weight: The weight of the trigger loss.
        dropout: Dropout in the heads.
        threshold: The lowest score of a reported link. Training fits it on validation data.
        trigger_threshold: The lowest score of a word that is part of an event.
    """

    model_type = "diffuseci"
    sub_configs = {"encoder_config": AutoConfig}

    encoder_config: dict | PreTrainedConfig | None = None
    encoder_name_or_path: str | None = None
    encoder_revision: str | None = None
    encoder_subfolder: str = ""
    adapter: dict | None = None
    language: str = "en"
    context: str = "document"
    normalize_text: bool = False
    report_fields: list | None = None
    event_types: list | None = None
    links_every_mention: bool = False
    window_size: int = 256
    window_overlap: int = 40
    context_sentences: int = 2
    middle_layer: float | None = 0.67
    max_pair_distance: int | None = 256
    predict_direction: bool = True
    num_annotation_styles: int = 1
    pair_size: int = 256
    cue_words: bool = False
    standardize_vectors: bool = False
    attention_network: bool = False
    role_size: int | None = None
    mirrored_pairs: bool = False
    event_scale: float = 1.0
    event_dropout: float = 0.0
    false_events: float = 0.0
    filter_threshold: float = 0.02
    related_pairs: bool = False
    graph_layers: int = 0
    label_generator: str = "diffusion"
    label_events: bool = False
    label_size: int | None = 32
    classifier_input: str = "generated"
    denoiser_size: int = 128
    denoiser_layers: int = 2
    denoiser_heads: int = 4
    denoiser_output_layer: bool = True
    scheduler: dict | None = None
    num_inference_steps: int = 4
    diffusion_loss_weight: float = 0.25
    trigger_loss_weight: float = 0.5
    dropout: float = 0.1
    threshold: float = 0.5
    trigger_threshold: float = 0.5

    def __post_init__(self, **kwargs: Any) -> None:
        if not isinstance(self.encoder_config, PreTrainedConfig):
            self.encoder_config = AutoConfig.for_model(**{"model_type": "roberta", **(self.encoder_config or {})})
        if self.scheduler is None:
            self.scheduler = {"beta_schedule": "cosine", "prediction_type": "sample", "sampler": "ddim"}
        DiffusionScheduler(**self.scheduler).set_timesteps(self.num_inference_steps)
        self._check_choice("context", "document", "pair")
        self._check_choice("classifier_input", "generated", "gold")
        self._check_choice("label_generator", "diffusion", "transformer", "feed_forward", "none")
        if unknown := sorted(set(self.report_fields or ()) - set(REPORT_FIELDS)):
            raise InputError(f"report_fields may hold {REPORT_FIELDS}, got {unknown}.")
        if self.event_types and not self.predicts("phrase"):
            raise InputError('event_types needs "phrase" in report_fields: a type is read from the phrase.')
        for name in _DOCUMENT_OPTIONS:
            if getattr(self, name) and self.context != "document":
                raise InputError(f'{name} needs context="document".')
        if self.mirrored_pairs and (self.pair_size % 2 or not self.predict_direction):
            raise InputError("mirrored_pairs needs predict_direction and an even pair_size.")
        if not self.predict_direction:
            self.graph_layers = 0
        if self.role_size is not None and self.role_size < 1:
            raise InputError(f"role_size must be at least 1, or None, got {self.role_size}.")
        if self.label_events and (self.context != "pair" or self.label_size is not None):
            raise InputError('label_events needs context="pair" and label_size=None.')
        if not 0 <= self.window_overlap < self.window_size - 2:
            raise InputError(
                f"window_overlap ({self.window_overlap}) must leave room in window_size ({self.window_size})."
            )
        super().__post_init__(**kwargs)

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        paper = {
            "context": "pair",
            "window_size": 512,
            "middle_layer": None,
            "max_pair_distance": None,
            "predict_direction": False,
            "pair_size": 768,
            "label_events": True,
            "label_size": None,
            "classifier_input": "gold",
            "denoiser_size": 768,
            "denoiser_layers": 8,
            "denoiser_heads": 8,
            "denoiser_output_layer": False,
            "scheduler": {"beta_schedule": "linear", "prediction_type": "epsilon", "variance_type": "fixed_large"},
            "num_inference_steps": 100,
            "diffusion_loss_weight": 1.0,
        }
        default = {
            "normalize_text": True,
            "window_size": 320,
            "window_overlap": 32,
            "related_pairs": True,
            "graph_layers": 3,
            "cue_words": True,
            "standardize_vectors": True,
            "attention_network": True,
            "role_size": 64,
            "event_scale": 0.7,
            "false_events": 0.5,
            "trigger_loss_weight": 4.0,
            "trigger_threshold": 0.3,
        }
        return {"default": default, "plain": {}, "paper": paper}

    def predicts(self, field: str) -> bool:
        return bool(self.event_types) if field == "type" else field in (self.report_fields or ())

    @property
    def num_classes(self) -> int:
        return 3 if self.predict_direction else 2
