# Copy to .gitlab-ci.yml. It replays a real SWIFT step on two MPI libraries.
replay:
  image: golang:1.26-bookworm
  timeout: 15 minutes
  parallel:
    matrix:
      - MPI: [openmpi, mpich]
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends openmpi-bin mpich
    - go install -buildvcs=false ./cmd/mpistalls
  script:
    - >-
      mpistalls replay testdata/sedov-2 --step 16 --launcher "$MPI" --pace asap --repeat 5
      -o "results/$MPI" --junit results/junit.xml
      --fail-if 'slow-call>250ms || match-queue>250ms' --fail-if 'span>2s'
  after_script:
    - mpistalls report "results/$MPI" -o results/report.html
  artifacts:
    when: always
    paths:
      - results/$MPI
      - results/report.html
    reports:
      junit: results/junit.xml
