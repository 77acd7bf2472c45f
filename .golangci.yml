version: "2"
linters:
  default: standard
  disable:
    - govet # .ci/run runs go vet itself.
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    rules:
      # A function in a table of test cases must have the table's signature.
      - linters: [unparam]
        path: _test\.go$
        text: '\$\d+ - result \d+ \(error\) is always nil'
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB,*testing.B"
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unexported-return
        - name: unreachable-code
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
run:
  build-tags:
    - dbos
  allow-serial-runners: true
