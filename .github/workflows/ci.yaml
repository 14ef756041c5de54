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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      # The runner's image has kind.
      - run: kind create cluster --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 120s
      - run: cargo xtask pods --kubeconfig "$RUNNER_TEMP/kubeconfig" --load "kind load image-archive"
