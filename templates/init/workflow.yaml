[%- if rust %][% set dunnage = "cargo xtask" %][% else %][% set dunnage = "dunnage" %][% endif -%]
name: Package

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  # The operator's image, as the spec names it.
  IMAGE: example.com/[[ name ]]:0.1.0
[%- if git and not rust %]
  DUNNAGE_GIT: [[ shell_git ]]
[%- endif %]

jobs:
  package:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
[%- if not rust %]
      - run: cargo install --locked [% if git %]--git "$DUNNAGE_GIT" dunnage[% else %]dunnage --version [[ version ]][% endif %]
[%- endif %]
      - run: [[ dunnage ]] generate --check
      - run: [[ dunnage ]] check
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: test
      - run: docker build --tag "$IMAGE" . && kind load docker-image "$IMAGE" --name test
      - run: [[ dunnage ]] test --yes
      - if: startsWith(github.ref, 'refs/tags/')
        uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - if: startsWith(github.ref, 'refs/tags/')
        run: [[ dunnage ]] publish --to "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/packages"
