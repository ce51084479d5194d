"""How both pipelines are called: checked options, and inputs that are read lazily and in batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import networkx as nx
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from transformers import Pipeline, PreTrainedModel

from ..errors import InputError
from .options import LOADING_OPTIONS, Check, check_options, integer_from

# The deepest value of a record is a number in an object in an event in a list.
_RECORD_DEPTH = 4


class EventDiffPipeline(Pipeline):
    """A subclass gives `preprocess(item, place)`, `postprocess`, and a `_forward` from a list to a list.

    Attributes:
        stage_options: The options of the three stages, each with its check.
        accepted_inputs: What a call takes, in words.
        input_noun: What error messages call one input.
    """

    # A subclass loads its own tokenizer, since an adapter checkpoint uses its encoder's.
    _load_tokenizer = _load_processor = _load_image_processor = _load_video_processor = False
    _load_feature_extractor = False
    stage_options: tuple[Mapping[str, Check], Mapping[str, Check], Mapping[str, Check]]
    accepted_inputs: str
    input_noun = "input"
    default_batch_size = 1

    def __init__(self, model: PreTrainedModel, tokenizer: Any = None, **kwargs: Any) -> None:
        kwargs = {key: value for key, value in kwargs.items() if key not in LOADING_OPTIONS}
        super().__init__(model.eval(), tokenizer, **kwargs)

    def __call__(
        self, inputs: Any, batch_size: int | None = None, num_workers: int | None = None, **options: Any
    ) -> Any:
        """One result for one input, a list for a list or a tuple, and a lazy iterator for a dataset or a generator.

        Args:
            batch_size: The inputs that the model reads together. It changes scores only by rounding.
            num_workers: Processes that prepare the inputs. By default, this one does.
            options: Those that the pipeline's class lists.
        """
        batch_size = (self._batch_size or self.default_batch_size) if batch_size is None else batch_size
        num_workers = (self._num_workers or 0) if num_workers is None else num_workers
        check_options({"batch_size": batch_size}, {"batch_size": integer_from(1)})
        check_options({"num_workers": num_workers}, {"num_workers": integer_from(0)})
        defaults = (self._preprocess_params, self._forward_params, self._postprocess_params)
        params = [old | new for old, new in zip(defaults, self._sanitize_parameters(**options), strict=True)]
        if isinstance(inputs, Mapping) and inputs and all(hasattr(split, "features") for split in inputs.values()):
            raise InputError(f"Got a dataset with the splits {list(inputs)}. Pass one of them.")
        if isinstance(inputs, str | Mapping | nx.Graph):
            return self.run_single(inputs, *params)
        is_table = hasattr(inputs, "iloc") and hasattr(inputs, "columns")
        if is_table or isinstance(inputs, bytes) or not isinstance(inputs, Iterable | Dataset):
            raise InputError(f"Expected {self.accepted_inputs}, got {type(inputs).__name__}.")
        results = self.get_iterator(inputs, num_workers, batch_size, *params)
        if isinstance(inputs, list | tuple):
            return list(results)
        return SizedResults(results, len(inputs)) if isinstance(inputs, Sized) else results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        check_options(options, {name: check for stage in self.stage_options for name, check in stage.items()})
        return tuple({name: options[name] for name in stage if name in options} for stage in self.stage_options)

    def forward(self, model_inputs: Any, **forward_params: Any) -> Any:
        """Run the model on one result of `preprocess`, or on a list of them."""
        if isinstance(model_inputs, list):
            return super().forward(model_inputs, **forward_params)
        return super().forward([model_inputs], **forward_params)[0]

    def run_single(self, inputs: Any, preprocess_params: dict, forward_params: dict, postprocess_params: dict) -> Any:
        return next(self.get_iterator([inputs], 0, 1, preprocess_params, forward_params, postprocess_params))

    def get_iterator(
        self,
        inputs: Any,
        num_workers: int,
        batch_size: int,
        preprocess_params: dict,
        forward_params: dict,
        postprocess_params: dict,
    ) -> Iterator[Any]:
        # The stock loader pads one dimension of plain tensors, and can batch neither documents nor graphs.
        numbered = enumerate(inputs)
        loader = DataLoader(
            _Preprocessing(partial(self.preprocess, **preprocess_params), self.input_noun),
            batch_sampler=iter(lambda: list(islice(numbered, batch_size)), []),
            collate_fn=list,
            num_workers=num_workers,
            generator=torch.Generator(),  # Or the loader would draw from the global one.
        )
        for batch in loader:
            for item in batch:
                if isinstance(item, InputError):
                    raise item
            for outputs in self.forward(batch, **forward_params):
                yield self.postprocess(outputs, **postprocess_params)


@dataclass
class SizedResults(Iterator[Any]):
    """Lazy results whose number is known, as a progress bar needs."""

    results: Iterator[Any]
    length: int

    def __next__(self) -> Any:
        return next(self.results)

    def __len__(self) -> int:
        return self.length


@dataclass
class _Preprocessing(Dataset):
    """Indexed by the numbered inputs themselves, so that workers can serve a generator too."""

    preprocess: Callable[..., Any]
    noun: str

    def __getitem__(self, numbered: tuple[int, Any]) -> Any:
        number, item = numbered
        try:
            return self.preprocess(_plain(item, _RECORD_DEPTH), place=f"{self.noun} {number}")
        except InputError as error:
            return error  # Raised in a worker, its message would be buried in a traceback.


def _plain(value: Any, depth: int) -> Any:
    """A row of a dataset with a torch or NumPy format, as it would be without one."""
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        value = value.tolist()
    if depth and isinstance(value, Mapping):
        return {key: _plain(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list):
        return [_plain(item, depth - 1) for item in value]
    return value
