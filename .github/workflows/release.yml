# Pushing the tag vVERSION publishes a release. docs/installation.md says what to set up first.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  IMAGE: ${{ vars.RELEASE_IMAGE }}

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  binaries:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check the tag and the image's name
        run: |
          version=$(jq -r .version package.json)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json says $version."
            exit 1
          fi
          if [ -z "$IMAGE" ]; then
            echo "::error::Set the repository variable RELEASE_IMAGE to REGISTRY/OWNER/NAME, in lower case."
            exit 1
          fi
      - run: npm run build:release -- --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release
          compression-level: 0
          if-no-files-found: error

  # The binaries are cross-compiled, so each is installed and used on its own platform before it is published.
  try:
    needs: binaries
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-amd64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: linux-amd64-musl, runner: ubuntu-24.04 }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm }
          - { platform: darwin-amd64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/release
      - if: ${{ !endsWith(matrix.platform, '-musl') }}
        run: sh scripts/try-release.sh dist/release
      - if: endsWith(matrix.platform, '-musl')
        run: >-
          docker run --rm --volume "$PWD:/source:ro" --workdir /source alpine:3.22
          sh -c 'apk add git libstdc++ python3 && sh scripts/try-release.sh dist/release'

  images:
    needs: [ci, try]
    strategy:
      matrix:
        profile: [review, default, full]
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      PROFILE: ${{ matrix.profile }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: echo "TAG=$IMAGE:${GITHUB_REF_NAME#v}-$PROFILE-$ARCH" >>"$GITHUB_ENV"
      # Claude Code's licence is proprietary, so it is not ours to publish.
      - run: >-
          docker build --tag "$TAG"
          --build-arg "AGENT_TOOLCHAIN_PROFILE=$PROFILE" --build-arg INCLUDE_CLAUDE_CODE=false
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --label "org.opencontainers.image.version=${GITHUB_REF_NAME#v}"
          --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - run: docker run --rm "$TAG" tasuku-runtime --version
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          printenv TOKEN | docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin
          docker push "$TAG"

  publish:
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - name: Join each profile's two architectures under one tag
        env:
          TOKEN: ${{ github.token }}
        run: |
          printenv TOKEN | docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin
          for profile in review default full; do
            tag="$IMAGE:${GITHUB_REF_NAME#v}-$profile"
            docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
          done
      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          --prerelease=${{ contains(github.ref_name, '-') }} SHA256SUMS install.sh tasuku-runtime-*.gz
