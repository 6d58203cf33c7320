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
  GH_REPO: ${{ github.repository }}

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Check that binstall will look here
        run: |
          package=$(cargo metadata --locked --no-deps --format-version 1 | jq '.packages[] | select(.name == "dunnage")')
          version=$(jq -r .version <<< "$package")
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::Cargo.toml has the version $version, so the tag must be v$version."
            exit 1
          fi
          here=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          if [ "$(jq -r .repository <<< "$package")" != "$here" ]; then
            echo "::error::cargo binstall finds the binaries through Cargo.toml: set its repository to $here."
            exit 1
          fi
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --verify-tag

  binaries:
    needs: draft
    strategy:
      matrix:
        # The oldest Ubuntu, since a binary needs the C library that it was built with, or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update --no-self-update stable && rustup default stable
      - run: bash .ci/dist
      - run: gh release upload "$GITHUB_REF_NAME" target/dist/* --clobber

  # binstall cannot see a draft.
  publish:
    needs: binaries
    runs-on: ubuntu-latest
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false
