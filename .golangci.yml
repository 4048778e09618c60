---
version: "2"
run:
  build-tags: [cluster, bench, kubespray, vm]
linters:
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/scripts/ruleguard.go
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    rules:
      # A struct tag cannot be wrapped.
      - {linters: [lll], source: '`option:"'}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
