# Publishes the release of a tag, then proposes its changelog and Homebrew formula.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  TENDLE_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # A binary needs the glibc that it was built with or a later one, and this has 2.31.
    container: rust:1.95-bullseye
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build the archive
        run: |
          git config --global --add safe.directory "$PWD"
          scripts/changelog notes
          scripts/release --tag "$GITHUB_REF_NAME" --out dist
      - name: Run a program with what is in it
        run: |
          cd "$(mktemp -d)"
          tar --extract --strip-components 1 --file "$GITHUB_WORKSPACE"/dist/*.tar.gz
          export TENDLE_HOME=$PWD/state
          ./tendle run --isolation none -- true
          ./tendle daemon stop
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # Apart, since both have files of the same name and are unpacked at the same time.
      - uses: actions/download-artifact@v7
        with:
          path: builds
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          # Which `latest` passes over, and so install.sh and `tendle update` do.
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          mkdir dist
          for build in builds/*; do cp "$build"/* dist; done
          scripts/formula dist >dist/tendle.rb
          scripts/changelog notes >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease="$PRERELEASE" \
            --title "tendle ${GITHUB_REF_NAME#v}" --notes-file notes.md

  # The repository's settings must allow GitHub Actions to create pull requests.
  changelog:
    needs: publish
    if: ${{ !contains(github.ref_name, '-') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    steps:
      # The tag, so that what was written after it does not count as released.
      - uses: actions/checkout@v6
      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ github.event.repository.default_branch }}
        run: |
          version=${GITHUB_REF_NAME#v}
          git switch --create "changelog/$version"
          scripts/changelog close "$version" "$(date --utc +%F)"
          gh release download "$GITHUB_REF_NAME" --pattern tendle.rb --dir Formula --clobber
          git add CHANGELOG.md Formula
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Record the release of $version"
          git push --force origin HEAD
          gh pr create --base "$BASE" --head "changelog/$version" \
            --title "Record the release of $version" \
            --body "Dates the changelog, and points the Homebrew formula at $version."
