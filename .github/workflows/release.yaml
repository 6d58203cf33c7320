name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

defaults:
  run:
    shell: bash

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes

  binaries:
    needs: draft
    strategy:
      matrix:
        include:
          - {os: ubuntu-22.04, platform: linux-amd64}
          - {os: ubuntu-22.04-arm, platform: linux-arm64}
          - {os: macos-latest, platform: macos-arm64}
          - {os: windows-latest, platform: windows-amd64}
    runs-on: ${{ matrix.os }}
    env:
      ARCHIVE: dunnage-${{ matrix.platform }}.tar.gz
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --path . --root staging
      - run: |
          staging/bin/dunnage manual --man staging/man
          cp LICENSE README.md staging
          tar -czf "$ARCHIVE" -C staging bin man LICENSE README.md
          gh release upload "$GITHUB_REF_NAME" "$ARCHIVE"
