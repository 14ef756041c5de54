name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/hawser
            ~/.cargo/registry
          key: ci-${{ runner.os }}-${{ hashFiles('Cargo.lock', 'xtask/src/tools.rs') }}
          restore-keys: ci-${{ runner.os }}-
      - run: .ci/run

  pods:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      # The runner's image has kind.
      - run: kind create cluster --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 120s
      - run: cargo xtask pods --kubeconfig "$RUNNER_TEMP/kubeconfig" --load "kind load image-archive"
