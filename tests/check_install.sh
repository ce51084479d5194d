#!/usr/bin/env bash
# Install the last commit as a user would, from a wheel and from a git URL, beside the oldest libraries that
# setup.cfg allows. Usage: check_install.sh [FOLDER], where FOLDER keeps the environment for another run.
set -euo pipefail

checkout="$(cd "$(dirname "$0")/.." && pwd)"
commit="$(git -C "$checkout" rev-parse HEAD)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
environment="$(realpath "${1:-$scratch/environment}")"
"${PYTHON:-python3}" -m venv "$environment"
export PATH="$environment/bin:$PATH"
export HF_HUB_DISABLE_PROGRESS_BARS=1
unset PYTHONPATH
cd "$scratch"
git clone --quiet "$checkout" source
sed -nE 's/^ +([A-Za-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' source/setup.cfg >oldest.txt

install() {
    pip install --quiet --no-compile --constraint oldest.txt "$@"
}

use() {
    python -m doctest source/README.md
    eventdiff schema source/examples/reports --max-steps 50 --output "$1.json"
    test -s "$1.json"
}

echo "== From a wheel"
pip wheel --quiet --no-deps --wheel-dir dist ./source
wheel="$(echo dist/*.whl)"
bytes="$(wc -c <"$wheel")"
echo "$wheel: $bytes bytes"
test "$bytes" -lt 45000000
pip uninstall --quiet --yes hf_eventdiff
install "$wheel"
use wheel

echo "== From a git URL, with the extras that change what the commands do"
pip uninstall --quiet --yes hf_eventdiff
# Older releases of pip refuse a URL without a host.
install "hf_eventdiff[pictures,int8] @ git+file://localhost$checkout@$commit"
use git
cmp wheel.json git.json
eventdiff causality source/examples/storm.txt --int8 --output storm.svg
grep --quiet flood storm.svg
pip check

echo "== The tests that lean most on other libraries"
install pytest markdown-it-py
pytest --quiet source/tests/test_{cards,checkpoint_formats,export_dataset,hub,install,stock_trainer}.py
