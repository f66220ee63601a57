name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      # Kubernetes, Temporal, helm, Prometheus and Node 24 come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tidegate
          key: programs-${{ runner.arch }}-${{ hashFiles('src/adapters/programs/catalog.ts') }}
      - run: .ci/run
        # A login shell, for micromamba's variables.
        shell: bash -el {0}
