# A tag such as v0.1.0 makes a draft release with an image archive for each controller and architecture, and the
# charts. Nothing is pushed to a registry.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  images:
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust and buildah
        run: |
          rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
          command -v buildah || { sudo apt-get update && sudo apt-get install -y buildah; }
      - name: Build the images
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          HAWSER_SOURCE_URL: ${{ github.server_url }}/${{ github.repository }}
        run: |
          cargo xtask image
          mkdir dist
          for archive in target/images/*.tar; do
            mv "$archive" "dist/$(basename "$archive" .tar)-$ARCHITECTURE.tar"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: images-${{ matrix.architecture }}
          path: dist

  release:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Package the charts
        run: |
          helm package deploy/charts/* --destination dist
          test -f "dist/ram-controller-${GITHUB_REF_NAME#v}.tgz" || { echo "The tag is not the workspace's version."; exit 1; }
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum -- *.tar *.tgz > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
