"""What every corpus builder shares: finding or downloading the files, cache keys and folds."""

import hashlib
import os
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

import datasets

from ...errors import InputError
from ..documents import is_integer

# Part of the cache key, since datasets does not notice changes to a builder's code. Raise it when a parser changes.
PARSER_VERSION = 2

SPLIT_FOLDERS = {"train": "train", "validation": "dev", "test": "test"}
_SPAN = {"start": datasets.Value("int32"), "end": datasets.Value("int32")}
DOCUMENT_FEATURES = datasets.Features(
    {
        "id": datasets.Value("string"),
        "text": datasets.Value("string"),
        "sentences": datasets.List({**_SPAN, "labelled": datasets.Value("bool")}),
        "events": datasets.List(_SPAN),
        "relations": datasets.List(
            {"cause": datasets.Value("int32"), "effect": datasets.Value("int32"), "directed": datasets.Value("bool")}
        ),
        "pairs": datasets.List(datasets.List(datasets.Value("int32"))),
    }
)


@dataclass
class CorpusConfig(datasets.BuilderConfig):
    subset: str | None = None
    protocol: str = ""
    fold: int = 0
    folder: str | None = None
    content_hash: str = ""


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A corpus with protocols and folds, whose files are downloaded or found in a folder.

    Args:
        subset: The language or scenario, for corpora that have several.
        protocol: One of the class's `protocols`. The first is the default.
        fold: The test fold, from 0, for protocols with cross-validation.
        data_dir: A folder that holds a copy of the corpus's sources. Defaults to `$EVENTDIFF_DATA_DIR`. With
            neither, they are downloaded at their pinned commits.
    """

    BUILDER_CONFIG_CLASS = CorpusConfig

    credit: ClassVar[str]
    terms: ClassVar[str]
    protocols: ClassVar[dict[str, int]]  # name -> number of folds
    subsets: ClassVar[tuple[str | None, ...]] = (None,)
    features: ClassVar[datasets.Features] = DOCUMENT_FEATURES

    def __init__(
        self,
        subset: str | None = None,
        protocol: str | None = None,
        fold: int = 0,
        data_dir: str | os.PathLike | None = None,
        **kwargs: Any,
    ) -> None:
        if subset not in self.subsets:
            raise InputError(f"{type(self).__name__} has no subset {subset!r}. Choose from {list(self.subsets)}.")
        protocol = self.checked_protocol(protocol, fold)
        data_dir = data_dir or os.environ.get("EVENTDIFF_DATA_DIR")
        folder = self._local_folder(Path(data_dir).expanduser()).resolve() if data_dir else None
        digest = hashlib.sha256(f"{PARSER_VERSION} {folder or github_url()}".encode())
        for part in self._content(folder, subset):
            digest.update(part)
        super().__init__(
            subset=subset,
            protocol=protocol,
            fold=int(fold),
            folder=str(folder) if folder else None,
            content_hash=digest.hexdigest(),
            **kwargs,
        )

    @classmethod
    def checked_protocol(cls, protocol: str | None, fold: int) -> str:
        """The protocol's name, or the default's."""
        protocol = protocol or next(iter(cls.protocols))
        if protocol not in cls.protocols:
            raise InputError(f"{cls.__name__} has no protocol {protocol!r}. Choose from {list(cls.protocols)}.")
        if not is_integer(fold) or not 0 <= fold < cls.protocols[protocol]:
            last = cls.protocols[protocol] - 1
            raise InputError(f"The {protocol!r} protocol of {cls.__name__} has folds 0 to {last}, got {fold!r}.")
        return protocol

    def _local_folder(self, data_dir: Path) -> Path:
        return data_dir

    def _content(self, folder: Path | None, subset: str | None) -> Iterator[bytes]:
        """All that the records depend on, for the cache key. Without a folder, the files will be downloaded."""
        raise NotImplementedError

    def _load_splits(self, dl_manager: datasets.DownloadManager) -> dict[str, list[dict[str, Any]]]:
        """The records of each split, under the configured protocol and fold."""
        raise NotImplementedError

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=self.features, citation=self.credit, license=self.terms)

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        # Parsed here because datasets would hide a parser's message behind a DatasetGenerationError.
        self._splits = self._load_splits(dl_manager)
        return [datasets.SplitGenerator(split, gen_kwargs={"split": split}) for split in self._splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(self._splits[split])


class RepositoryCorpus(CorpusBuilder):
    """A corpus that lives in one GitHub repository. A copy in `data_dir` has the repository's name."""

    repository: ClassVar[str]
    commit: ClassVar[str]

    def _source_files(self, folder: Path, subset: str | None) -> list[Path]:
        """Every file whose content the records depend on."""
        raise NotImplementedError

    def _read_splits(self, folder: Path) -> dict[str, list[dict[str, Any]]]:
        """The records of each split, from a copy of the repository."""
        raise NotImplementedError

    def _local_folder(self, data_dir: Path) -> Path:
        return data_dir / self.repository.split("/")[1]

    def _content(self, folder: Path | None, subset: str | None) -> Iterator[bytes]:
        if folder is None:
            yield self.commit.encode()
            return
        files = sorted(self._source_files(folder, subset))
        if not files:
            raise InputError(
                f"{folder} does not hold {type(self).__name__}. Put a copy of https://github.com/{self.repository} "
                "there, or give neither data_dir nor EVENTDIFF_DATA_DIR to download it."
            )
        for file in files:
            yield str(file.relative_to(folder)).encode() + file.read_bytes()

    def _info(self) -> datasets.DatasetInfo:
        return replace(super()._info(), homepage=f"https://github.com/{self.repository}")

    def _load_splits(self, dl_manager: datasets.DownloadManager) -> dict[str, list[dict[str, Any]]]:
        folder = Path(self.config.folder or download_repository(dl_manager, self.repository, self.commit))
        splits = self._read_splits(folder)
        if empty := [split for split, records in splits.items() if not records]:
            raise InputError(f"{folder} is incomplete: it holds nothing for the {empty[0]} split.")
        return splits


def github_url() -> str:
    return (os.environ.get("EVENTDIFF_CORPUS_MIRROR") or "https://github.com").rstrip("/")


def download(dl_manager: datasets.DownloadManager, url: str, copy: str) -> Path:
    """Download one file. `copy` is where it, or its content, would stand in a data folder."""
    try:
        return Path(dl_manager.download(url))
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Unpack a copy as DIR/{copy} and set "
            "EVENTDIFF_DATA_DIR=DIR."
        ) from error


def forget_download(dl_manager: datasets.DownloadManager, file: Path) -> None:
    """A proxy's error page would otherwise stay in the cache and fail every later run."""
    if file.is_relative_to(dl_manager.download_config.cache_dir):
        file.unlink()


def download_repository(dl_manager: datasets.DownloadManager, repository: str, commit: str) -> Path:
    url = f"{github_url()}/{repository}/archive/{commit}.tar.gz"
    name = repository.split("/")[1]
    archive = download(dl_manager, url, name)
    try:
        _check_archive(str(archive), url)
    except InputError:
        forget_download(dl_manager, archive)
        raise
    return Path(dl_manager.extract(str(archive)), f"{name}-{commit}")


def _check_archive(path: str, url: str) -> None:
    try:
        with tarfile.open(path) as archive:
            members = archive.getmembers()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise InputError(f"{url} is not a complete tar archive. Try again, or use another mirror.") from error
    refuse_outside_members((name for member in members for name in (member.name, member.linkname)), url)


def refuse_outside_members(names: Iterable[str], place: str) -> None:
    """Refuse a whole archive for one such name, where `datasets` would skip the member and carry on."""
    for name in names:
        path = PureWindowsPath(name)  # Knows both kinds of slash, and drives.
        if path.anchor or ".." in path.parts:
            raise InputError(f"{place} is refused: {name!r} points outside the archive's folder.")


def shuffled_folds(ids: Sequence[str], num_folds: int) -> dict[str, int]:
    """Deal ids into folds in the order of their hashes: a fixed shuffle that no library version can change."""
    order = sorted(ids, key=lambda name: hashlib.sha256(name.encode()).digest())
    return {name: position % num_folds for position, name in enumerate(order)}
