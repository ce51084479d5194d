"""A bundled or trained model as a whole Hub repository."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx, validate_repo_id
from jinja2 import UndefinedError
from safetensors import SafetensorError, safe_open

from ..errors import InputError
from ..io.text import read_text
from ..io.writing import atomic_folder, write_text
from ..models.base import SHIM_MODULE
from ..models.bundled import bundled_names, resolve_model
from ..models.degm import DEGMConfig
from ..models.diffuseci import DiffusECIConfig
from ..models.diffuseci.adapters import ADAPTER_WEIGHTS_NAME, load_tokenizer
from .folders import refuse_to_replace
from .model_cards import is_hub_id, loading_from, model_card, read_object
from .templating import CARD_NAME

WEIGHTS_NAME, INDEX_NAME = "model.safetensors", "model.safetensors.index.json"
# What may leave the machine is listed, because a run's folder also holds its checkpoint, logs and local paths.
PUBLISHED_FILES = (
    *map(re.escape, [CARD_NAME, "config.json", f"{SHIM_MODULE}.py", "schema.json", ADAPTER_WEIGHTS_NAME, INDEX_NAME]),
    r"model(-\d+-of-\d+)?\.safetensors",
    r"(tokenizer|tokenizer_config|special_tokens_map|added_tokens)\.json",
)


def write_repository(
    model: str | os.PathLike,
    folder: str | os.PathLike,
    repo_id: str | None = None,
    overwrite: bool = False,
    token: str | None = None,
) -> list[str]:
    """Write to `folder` the files that `publish` would upload, and return their names.

    Args:
        model: A bundled model's name, or a folder from training or from `save_pretrained`.
        repo_id: The repository that the card's example loads.
        overwrite: Replace an earlier repository in `folder`.
        token: For the encoder's tokenizer, if the model was saved without one.
    """
    source = Path(resolve_model(os.fspath(model)))
    config = _checked_config(source)
    if repo_id:
        _check_repo_id(repo_id)
    refuse_to_replace(Path(folder), overwrite, PUBLISHED_FILES)
    with atomic_folder(folder) as staging:
        for file in source.iterdir():
            if _is_published(file.name):
                shutil.copyfile(file, staging / file.name)
        if isinstance(config, DiffusECIConfig) and not config.adapter and not (source / "tokenizer.json").exists():
            load_tokenizer(config, token=token).save_pretrained(staging)
        card = _card(source, config)
        write_text(staging / CARD_NAME, loading_from(repo_id, card, source.name) if repo_id else card)
    return sorted(file.name for file in Path(folder).iterdir())


def publish(
    model: str | os.PathLike, repo_id: str, private: bool = False, overwrite: bool = False, token: str | None = None
) -> str:
    """Upload a model with its tokenizer and card in one commit, and return the repository's address.

    Args:
        model: A bundled model's name, or a folder from training or from `save_pretrained`.
        repo_id: The repository, as `your-name/your-model`. It is created if need be.
        private: Create it as private, and refuse one that is public.
        overwrite: Replace the model and the card of a repository that has files. Its other files stay.
        token: Defaults to that of `hf auth login` or `$HF_TOKEN`.
    """
    _check_repo_id(repo_id)
    api = HfApi(token=token, library_name="hf_eventdiff")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "repository")
        names = write_repository(model, folder, repo_id, token=token)
        with _explained(repo_id):
            url = api.create_repo(repo_id, private=private or None, exist_ok=True)
            info = api.model_info(url.repo_id)
            present = {file.rfilename for file in info.siblings or ()} - {".gitattributes"}
            if private and not info.private:
                raise InputError(f"{repo_id} exists and is public. Make it private first, or choose another name.")
            if present and not overwrite:
                raise InputError(f"{repo_id} already holds {min(present)}. Choose another name, or pass --overwrite.")
            # An earlier model's weights or tokenizer would be loaded along with the new files.
            stale = [CommitOperationDelete(name) for name in sorted(present.difference(names)) if _is_published(name)]
            operations: list[CommitOperation] = [*stale, *(CommitOperationAdd(name, folder / name) for name in names)]
            api.create_commit(url.repo_id, operations, commit_message="Publish the model", parent_commit=info.sha)
    return str(url)


def _is_published(name: str) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in PUBLISHED_FILES)


def _check_repo_id(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(str(error)) from error
    if "/" not in repo_id:
        raise InputError(f"Give the repository with its owner, as in your-name/{repo_id}.")


def _checked_config(source: Path) -> DiffusECIConfig | DEGMConfig:
    """The config of a folder that others could load. Only the weights' headers are read, so no encoder is needed."""
    if not source.is_dir():
        raise InputError(f"{source} is neither a folder nor one of the bundled models {bundled_names()}.")
    for name in ("config.json", f"{SHIM_MODULE}.py"):
        if not (source / name).exists():
            raise InputError(f"{source} holds no finished hf_eventdiff model: it has no {name}.")
    kind = read_object(source / "config.json").get("model_type")
    if kind not in (DiffusECIConfig.model_type, DEGMConfig.model_type):
        raise InputError(f"{source} holds a model of the type {kind!r}, not DiffusECI or DEGM.")
    config = (DEGMConfig if kind == DEGMConfig.model_type else DiffusECIConfig).from_pretrained(source)
    config.name_or_path = str(source)
    if getattr(config, "adapter", None):
        if not is_hub_id(str(config.encoder_name_or_path)):
            raise InputError(
                f"{source} is an adapter over {config.encoder_name_or_path}, which is not on the Hub as org/name, so "
                "nobody else could load it. Publish the whole model."
            )
        weights = {ADAPTER_WEIGHTS_NAME}
    elif (source / INDEX_NAME).exists() and not (source / WEIGHTS_NAME).exists():
        shards = read_object(source / INDEX_NAME).get("weight_map")
        if not shards or not isinstance(shards, dict):
            raise InputError(f"{source / INDEX_NAME} lists no weights.")
        weights = set(map(str, shards.values()))
    else:
        weights = {WEIGHTS_NAME}
    for name in sorted(weights):
        try:
            safe_open(source / name, "pt")
        except (SafetensorError, FileNotFoundError) as error:
            raise InputError(f"{source / name}: the weights are missing, cut short or damaged: {error}") from error
    return config


def _card(source: Path, config: DiffusECIConfig | DEGMConfig) -> str:
    if (source / CARD_NAME).exists():
        return read_text(source / CARD_NAME)
    # A run keeps its adapter in a folder beside its results.
    run = source.resolve().parent if getattr(config, "adapter", None) and source.name == "adapter" else source
    results = read_object(run / "results.json") if (run / "results.json").exists() else {}
    try:
        return model_card(source, results if "recipe" in results else None)
    except (KeyError, TypeError, AttributeError, UndefinedError) as error:
        raise InputError(
            f"No card could be written from {run / 'results.json'}: {error!r}. Put a {CARD_NAME} in {source}."
        ) from error


@contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        if error.response.status_code not in (401, 403):
            raise
        raise InputError(
            f"The Hub refused {repo_id}. Run `hf auth login` with a token that may write there."
        ) from error
    except httpx.TransportError as error:
        raise ConnectionError(f"Could not reach the Hub to publish {repo_id}: {error}") from error
    except ValueError as error:  # How huggingface_hub reports a card whose metadata the Hub rejects.
        raise InputError(str(error)) from error
