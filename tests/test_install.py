"""What an installed copy holds, and what it says offline. check_install.sh does the installing."""

import configparser
import shutil
from pathlib import Path

from huggingface_hub import constants
from test_checkpoint_formats import CHECKPOINTS

ROOT = Path(__file__).parents[1]
LARGEST_WHEEL = 45_000_000


def test_the_package_data_is_all_declared_and_fits_the_wheel():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    patterns = ["*.py", *setup["options.package_data"]["*"].split(", ")]
    files = [file for file in (ROOT / "hf_eventdiff").rglob("[!.]*") if file.is_file() and file.suffix != ".pyc"]
    assert [file for file in files if not any(map(file.match, patterns))] == []
    assert sum(file.stat().st_size for file in files) < LARGEST_WHEEL


def test_offline_without_the_encoder_the_error_gives_a_remedy_that_works(eventdiff, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.delenv("EVENTDIFF_ENCODER_DIR", raising=False)
    code, _, error = eventdiff("causality", ROOT / "examples/storm.txt")
    assert code == 1 and "`hf download FacebookAI/roberta-base --revision" in error
    assert "--local-dir DIR/FacebookAI/roberta-base`" in error and "EVENTDIFF_ENCODER_DIR=DIR" in error

    arguments = ("causality", ROOT / "examples/storm.txt", "--model", CHECKPOINTS / "v1/diffuseci-adapter")
    assert "--local-dir DIR/encoder`" in eventdiff(*arguments)[2]
    shutil.copytree(CHECKPOINTS / "v1/encoder", tmp_path / "DIR/encoder")
    monkeypatch.setenv("EVENTDIFF_ENCODER_DIR", str(tmp_path / "DIR"))
    assert eventdiff(*arguments)[0] == 0
