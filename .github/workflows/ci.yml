name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [lint test, test-install]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test-install clones the checkout.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Cache the encoders
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: encoders-${{ matrix.targets }}-${{ hashFiles('hf_eventdiff/pretrained/*/config.json') }}
      - run: make ${{ matrix.targets }}
        env:
          PIP_NO_CACHE_DIR: "1" # PyTorch's CUDA libraries would fill the disk if they were kept twice.
