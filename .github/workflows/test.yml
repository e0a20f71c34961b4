name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # Real ConPTY, Windows PowerShell 5.1 and macOS's bash 3.2. Tests that need a
  # program these machines lack are skipped here, and run in the job below.
  # The Windows machine runs everything as an administrator.
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      # One package has most of the end-to-end tests, and needs more than the default 10 minutes on a slow machine.
      - run: go test -count=1 -timeout 30m ./...

      # doctor names a fault of the real console, and saves its stream for a test to replay.
      - name: Run doctor
        if: ${{ !cancelled() }}
        shell: pwsh
        env:
          HOLDFAST_HOME: ${{ runner.temp }}/holdfast
          TMP: ${{ runner.temp }}
          TMPDIR: ${{ runner.temp }}
        run: |
          $null = New-Item -ItemType Directory $env:HOLDFAST_HOME
          Set-Content "$env:HOLDFAST_HOME/config.json" '{"allowElevated": true}'
          go run . doctor --timeout 60s
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: streams-${{ matrix.os }}
          path: ${{ runner.temp }}/holdfast-doctor-*.cast
          if-no-files-found: ignore

  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: golang:1.26-bookworm
      # Wine's tree needs mount namespaces, and the tests need orphans reaped.
      # Docker's 64 MB of shared memory is too little for Chromium and Xvfb.
      options: --privileged --init --shm-size 1g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --system --add safe.directory '*'
      - run: .ci/run
