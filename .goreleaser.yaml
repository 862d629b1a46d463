# goreleaser release --snapshot --clean builds every archive into dist/ and publishes nothing.
version: 2
project_name: pulsq

before:
  hooks:
    - go run ./cmd/manual .release

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/pulsq/pulsq/cmd.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - docs/*
      - { src: .release/man/*, dst: man, strip_parent: true }
      - { src: .release/completions/*, dst: completions, strip_parent: true }

checksum:
  name_template: checksums.txt

release:
  draft: true
