version: "2"

run:
  build-tags: [manpages]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    depguard: # Imports point down the table in docs/architecture.md.
      rules:
        model:
          list-mode: lax
          files: ["**/traffic/*.go", "**/transport/*.go", "!$test"]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/, desc: the model imports nothing}
        plumbing:
          list-mode: lax
          files: ["**/internal/clock/**", "**/internal/launch/**", "**/internal/mpi/**", "**/internal/outfile/**", "**/internal/words/**", "!$test"]
          allow: [github.com/mpistalls/mpistalls/internal/words/lazy]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/internal/, desc: plumbing knows only the model}
            - {pkg: github.com/mpistalls/mpistalls/mpiuse, desc: plumbing knows only the model}
            - {pkg: github.com/mpistalls/mpistalls/inject, desc: plumbing knows only the model}
        inputs:
          list-mode: lax
          files: ["**/mpiuse/*.go", "**/inject/*.go", "**/poll/*.go", "**/internal/record/**", "**/internal/result/**", "**/internal/source/**", "**/internal/place/**", "**/internal/synth/**", "!$test"]
          allow: [github.com/mpistalls/mpistalls/internal/replay/host, github.com/mpistalls/mpistalls/internal/analysis/interval]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/internal/analysis, desc: inputs come before what reads them}
            - {pkg: github.com/mpistalls/mpistalls/internal/render, desc: inputs come before what reads them}
            - {pkg: github.com/mpistalls/mpistalls/internal/experiment, desc: inputs come before what reads them}
            - {pkg: github.com/mpistalls/mpistalls/internal/replay, desc: inputs come before what reads them}
        analysis:
          list-mode: lax
          files: ["**/internal/analysis/**", "!$test"]
          allow: [github.com/mpistalls/mpistalls/internal/analysis, github.com/mpistalls/mpistalls/internal/outfile, github.com/mpistalls/mpistalls/internal/source/parallel]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/internal/, desc: the analysis asks the model for its evidence}
        replay:
          list-mode: lax
          files: ["**/internal/replay/**", "!$test"]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/internal/render, desc: a replay leaves a result and no sentence}
            - {pkg: github.com/mpistalls/mpistalls/internal/experiment, desc: a replay leaves a result and no sentence}
        render:
          list-mode: lax
          files: ["**/internal/render/**", "!$test"]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/internal/replay, desc: rendering runs nothing}
            - {pkg: github.com/mpistalls/mpistalls/internal/mpi, desc: rendering runs nothing}
        swift:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/source/**", "!**/internal/synth/**", "!**/internal/render/swiftout/**", "!$test"]
          deny:
            - {pkg: github.com/mpistalls/mpistalls/mpiuse, desc: SWIFT's log is one way into traffic}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
