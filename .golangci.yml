version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nilerr
    - predeclared
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    staticcheck:
      checks: [all]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/baton/baton]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
