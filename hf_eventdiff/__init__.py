"""Causal event graphs from text, and the schema that many graphs share.

Importing the package registers its models and pipelines with `transformers`. The names in `api.py` are loaded when the
first one is used, so that `eventdiff --help` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .models.bundled import pretrained as pretrained
from .registration import register_with_transformers
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__" or not name.startswith("_"):
            api = import_module(".api", __name__)
            globals().update({public: getattr(api, public) for public in api.__all__}, __all__=api.__all__)
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})


register_with_transformers()
