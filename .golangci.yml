version: "2"
linters:
  enable: [bodyclose, depguard, errorlint, forbidigo, gocritic, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    depguard:
      # Imports point one way: cmd -> adapters -> projections -> streams -> domain.
      rules:
        domain:
          files: ["**/domain/**", "!$test"]
          deny:
            - {pkg: github.com/belfry/belfry/streams, desc: the domain imports no other layer}
            - {pkg: github.com/belfry/belfry/projections, desc: the domain imports no other layer}
            - {pkg: github.com/belfry/belfry/adapters, desc: the domain imports no other layer}
            - {pkg: github.com/nats-io, desc: the domain knows nothing of NATS}
            - {pkg: net/http, desc: the domain does no I/O}
            - {pkg: os, desc: the domain does no I/O}
        streams:
          files: ["**/streams/**", "!$test"]
          deny:
            - {pkg: github.com/belfry/belfry/projections, desc: streams import only the domain}
            - {pkg: github.com/belfry/belfry/adapters, desc: streams import only the domain}
        projections:
          files: ["**/projections/**"]
          deny:
            - {pkg: github.com/belfry/belfry/adapters, desc: projections import only streams and the domain}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$', msg: the domain is given its time}
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Errors of Close, Flush and printing to a terminal leave nothing to do.
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: '^(domain|projections/occurrences)/'}
      # A struct tag cannot be wrapped.
      - {linters: [lll], source: '`[a-z]+:".*"`$'}
formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [github.com/belfry]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
