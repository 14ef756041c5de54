# A tag such as v0.1.0 publishes the images, the charts, the plain manifests and the binaries. See CONTRIBUTING.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

# No job uses a cache, so that nothing from another run can get into a release.
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: cargo xtask release build --tag "$GITHUB_REF_NAME" --out target/binaries
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: "binaries-${{ matrix.runner }}", path: target/binaries, if-no-files-found: error }

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # To sign as this workflow.
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: binaries-*, merge-multiple: true, path: target/binaries }
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Push and sign
        run: >-
          cargo xtask release publish --tag "$GITHUB_REF_NAME" --binaries target/binaries --out target/files
          --registry "ghcr.io/$GITHUB_REPOSITORY_OWNER"
          --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --builder "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF"
          --run "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/attempts/$GITHUB_RUN_ATTEMPT"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: { name: files, path: target/files, if-no-files-found: error, overwrite: true }

  # Apart, so that the one job that may write to the repository runs none of its code or its dependencies.
  announce:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: files, path: files }
      - name: Make the release's page
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" files/*
