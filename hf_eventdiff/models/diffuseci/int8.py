"""The encoder's linear layers in 8-bit integers, run by ONNX Runtime on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from ...errors import InputError

# Without VNNI, x86 adds two products in 16 bits, which weights of the full range would overflow.
LARGEST_WEIGHT = 63
LARGEST_INPUT = 127
ZERO = np.uint8(128)
PROBE_TOKENS = 128


class Int8Linear(nn.Module):
    """`layer`, with a scale for each output and each token, so that no result depends on the rest of a batch.

    Args:
        probe: Some inputs. A few channels of a transformer are always large, and would take the whole range.
    """

    def __init__(self, layer: nn.Linear, probe: torch.Tensor) -> None:
        super().__init__()
        centre = probe.median(0).values
        spread = (probe - centre).square().mean(0).sqrt()
        shrink = (spread / spread.quantile(0.9).clamp(min=1e-6)).clamp(min=1).rsqrt()
        weight = layer.weight / shrink
        scales = weight.abs().amax(1).clamp(min=1e-12) / LARGEST_WEIGHT
        self.shrink, self.shift, self.bias = shrink, -centre * shrink, layer(centre)
        self.graph = _graph((weight / scales[:, None]).round().to(torch.int8).T, scales)
        self.session = _session(self.graph)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"session": _session(state["graph"])})

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = torch.addcmul(self.shift, inputs.detach().reshape(-1, inputs.shape[-1]), self.shrink).contiguous()
        steps = rows.amax(1).maximum(-rows.amin(1)).clamp(min=1e-12) / LARGEST_INPUT
        feed = {"rows": rows.numpy(), "steps": steps.numpy(), "zeros": np.full(len(rows), ZERO)}
        sums = torch.from_numpy(self.session.run(None, feed)[0])
        return torch.addcmul(self.bias, sums, steps[:, None], out=sums).unflatten(0, inputs.shape[:-1])


@torch.no_grad()
def quantize_encoder(encoder: PreTrainedModel) -> None:
    if encoder.device.type != "cpu" or encoder.dtype != torch.float32:
        raise InputError(
            f"int8 needs a float32 model on the CPU, and this one is {encoder.dtype} on {encoder.device}."
        )
    layers = {module: name for name, module in encoder.named_modules() if isinstance(module, nn.Linear)}
    probes: dict[nn.Module, torch.Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, args: probes.update({layer: args[0][0]})) for layer in layers
    ]
    length = min(PROBE_TOKENS, encoder.config.max_position_embeddings - 2)
    # The large channels are the same for any text, so the vocabulary's first words will do.
    encoder.eval()(torch.arange(0, 16 * length, 16)[None] % encoder.config.vocab_size)
    for hook in hooks:
        hook.remove()
    for layer, name in layers.items():
        encoder.set_submodule(name, Int8Linear(layer, probes[layer]))


def is_quantized(encoder: nn.Module) -> bool:
    return any(isinstance(module, Int8Linear) for module in encoder.modules())


def map_on_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """`map` without gradients, on as many threads as torch has. Each item runs on one thread.

    If PyTorch and ONNX Runtime each split every operation, the idle threads of one spin on the cores of the other.
    """
    num_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(num_threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        torch.set_num_threads(1)
        yield from pool.map(torch.no_grad()(work), items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(num_threads)


def _graph(weight: torch.Tensor, scales: torch.Tensor) -> bytes:
    try:
        import onnx
        import onnxruntime  # noqa: F401
    except ImportError as error:
        raise InputError("int8 needs ONNX Runtime. Install hf_eventdiff with its `int8` extra.") from error
    from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

    constants = {"weight": weight.contiguous().numpy(), "scales": scales.numpy(), "one": np.float32(1), "zero": ZERO}
    nodes = [
        make_node("QuantizeLinear", ["rows", "steps", "zeros"], ["bytes"], axis=0),
        make_node(
            "MatMulIntegerToFloat", ["bytes", "weight", "one", "scales", "zero"], ["sums"], domain="com.microsoft"
        ),
    ]
    real, byte = onnx.TensorProto.FLOAT, onnx.TensorProto.UINT8
    *inputs, output = (
        make_tensor_value_info(name, kind, [None] * rank)
        for name, kind, rank in [("rows", real, 2), ("steps", real, 1), ("zeros", byte, 1), ("sums", real, 2)]
    )
    values = [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = make_graph(nodes, "linear", inputs, [output], initializer=values)
    model = make_model(graph, ir_version=9, opset_imports=[make_opsetid("", 17), make_opsetid("com.microsoft", 1)])
    return model.SerializeToString()


def _session(graph: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Each layer has a session, and idle ones must not hold memory.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
