[%- if rust %][% set dunnage = "cargo xtask" %][% else %][% set dunnage = "dunnage" %][% endif -%]
name: Package

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read
[%- if shell_git and not rust %]

env:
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
        with:
          # A pull request is compared with the branch that it goes to.
          fetch-depth: 0
      - uses: azure/setup-helm@v4
      - uses: Swatinem/rust-cache@v2
[%- if not rust %]
      - run: cargo install --locked [% if shell_git %]--git "$DUNNAGE_GIT" dunnage[% else %]dunnage --version [[ version ]][% endif %]
[%- endif %]
      - run: [[ dunnage ]] generate --check[% if kept_output %] --out [[ kept_output ]][% endif %]
      - if: github.event_name != 'pull_request'
        run: [[ dunnage ]] check
      - if: github.event_name == 'pull_request'
        run: [[ dunnage ]] check --against "origin/$GITHUB_BASE_REF"
[%- if kept_output %]
      # Your own workflow builds the image. Push it before this publishes a chart that names it.
      - if: startsWith(github.ref, 'refs/tags/')
        name: The tag is the version
        run: |
          version=$(yq .version [[ kept_output ]]/chart/Chart.yaml)
          test "$GITHUB_REF_NAME" = "v${version#v}" || { echo "the version is $version, so tag v${version#v}"; exit 1; }
[%- else %]
      - name: Read the version, and the image that the chart names
        run: |
[%- if rust %]
          version=$(cargo pkgid | sed 's/.*[@#]//')
[%- else %]
          version=$(yq .version dist/chart/Chart.yaml)
[%- endif %]
          registry=$(yq '.image.registry // ""' dist/chart/values.yaml)
          repository=$(yq .image.repository dist/chart/values.yaml)
          # An empty tag stands for the version.
          tag=$(yq '.image.tag // ""' dist/chart/values.yaml)
          {
            echo "VERSION=$version"
            echo "REGISTRY=${registry:-docker.io}"
            echo "IMAGE=${registry:+$registry/}$repository:${tag:-${version//+/_}}"
          } >> "$GITHUB_ENV"
      - if: startsWith(github.ref, 'refs/tags/')
        name: The tag is the version
        run: test "$GITHUB_REF_NAME" = "v$VERSION" || { echo "the version is $VERSION, so tag v$VERSION"; exit 1; }
      - uses: helm/kind-action@v1
        with:
          cluster_name: test
      - run: docker build --tag "$IMAGE" . && kind load docker-image "$IMAGE" --name test
      - run: [[ dunnage ]] test --context kind-test --yes
[%- endif %]
      - if: startsWith(github.ref, 'refs/tags/')
        uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
[%- if not kept_output %]
      # For an image on another registry, set these two secrets.
      - if: startsWith(github.ref, 'refs/tags/') && env.REGISTRY != 'ghcr.io'
        uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY }}
          username: ${{ secrets.REGISTRY_USERNAME }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      # The image goes first, so that no published chart names one that is missing.
      - if: startsWith(github.ref, 'refs/tags/')
        run: docker push "$IMAGE"
[%- endif %]
      - if: startsWith(github.ref, 'refs/tags/')
        run: [[ dunnage ]] publish --to "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/packages"
