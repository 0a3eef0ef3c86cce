# Copy to .github/workflows/mpi.yml. It replays a real SWIFT step on two MPI libraries.
name: MPI stalls
on: [push, pull_request]

permissions:
  contents: read

jobs:
  replay:
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        mpi: [openmpi, mpich]
    env:
      MPI: ${{ matrix.mpi }}
    steps:
      - uses: actions/checkout@v4
      - name: Install MPI and mpistalls
        run: |
          apt-get update
          apt-get install -y --no-install-recommends openmpi-bin mpich
          go install -buildvcs=false ./cmd/mpistalls
      - name: Replay
        run: >-
          mpistalls replay testdata/sedov-2 --step 16 --launcher "$MPI" --pace asap --repeat 5
          -o "results/$MPI" --junit results/junit.xml
          --fail-if 'slow-call>250ms || match-queue>250ms' --fail-if 'span>2s'
      - name: Write the report
        if: ${{ !cancelled() }}
        run: mpistalls report "results/$MPI" -o results/report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: stalls-${{ matrix.mpi }}
          path: |
            results/${{ matrix.mpi }}
            results/junit.xml
            results/report.html
