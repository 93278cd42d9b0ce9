version: "2"
run:
  build-tags: [e2e, runtimes, bench, istio, faults, neighbours]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [graceguard.io/graceguard]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
