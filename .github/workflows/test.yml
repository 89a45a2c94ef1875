# This workflow is checked with actionlint, but it has never run.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.15"]
        include:
          - { python: "3.11", tests: test-all }
          - { python: "3.15", tests: test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the tools that the tests use
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes faketime fish stow zsh
          # Some tests make their own mounts in a user namespace, which Ubuntu restricts.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the tools that the tests use
        if: runner.os == 'macOS'
        run: brew install fish stow
      - run: make lint
      - name: Test on Linux
        if: runner.os == 'Linux'
        # The tests of systemd and FUSE need root. A missing tool fails a test, because CI is set.
        run: sudo --preserve-env=CI,PATH make ${{ matrix.tests }}
      - name: Test on macOS
        if: runner.os == 'macOS'
        # The tests that need Linux must skip here, which they do only when CI is not set.
        run: env -u CI make ${{ matrix.tests }}
