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

  # The test on real kubelets needs root and cgroup v1, and GitHub's own runners have cgroup v2. To run it, set the
  # repository variable KUBELETS_RUNNER to the label of a Debian or Ubuntu runner that has v1 and sudo. Pull requests
  # never reach that runner, since the test is root on it.
  kubelets:
    name: Real kubelets
    if: vars.KUBELETS_RUNNER != '' && github.event_name == 'push'
    runs-on: ${{ vars.KUBELETS_RUNNER }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: npm ci --ignore-scripts && node scripts/build.js
      - run: sudo env "PATH=$PATH" "MAMBA_EXE=$MAMBA_EXE" node test/kubelets/run.js --required
        shell: bash -el {0}

  kubelets-not-run:
    name: Real kubelets were NOT tested
    if: vars.KUBELETS_RUNNER == '' || github.event_name != 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - run: |
          why="The test on real kubelets did not run. It needs root and cgroup v1, so it runs only for a push, on the runner that the repository variable KUBELETS_RUNNER names."
          echo "::warning title=Real kubelets were not tested::$why"
          echo "$why" >> "$GITHUB_STEP_SUMMARY"
