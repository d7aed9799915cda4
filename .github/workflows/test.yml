name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", target: test }
          - { python: "3.12", target: test }
          - { python: "3.13", target: test }
          - { python: "3.11", target: test-oldest }
    # Debian 12 has every tool that the tests use, and Rust 1.63, the oldest that generated code supports.
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: make ${{ matrix.target }}
