version: 2
project_name: klaxon

before:
  hooks:
    - mkdir -p bin/completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/klaxon completion $shell >bin/completions/klaxon.$shell || exit; done'

env: [CGO_ENABLED=0]

builds:
  - id: klaxon
    main: ./cmd/klaxon
    binary: klaxon
    tags: [static]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: &targets [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
  # Dynamically linked, since it loads ClickHouse's engine for `klaxon local`.
  - id: engine
    main: ./cmd/klaxon-engine
    binary: klaxon-engine
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: *targets

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README*
      - docs
      - { src: bin/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Stores kube-apiserver logs in ClickHouse and names their failures
    maintainer: '{{ envOrDefault "DEB_MAINTAINER" "Unspecified" }}'
    section: admin
    suggests: [npm]
    contents:
      - { src: deploy/systemd/klaxon.service, dst: /lib/systemd/system/klaxon.service }
      - { src: deploy/systemd/klaxon.yaml, dst: /etc/klaxon/klaxon.yaml, type: config|noreplace }
      - { src: deploy/systemd/secrets.env, dst: /etc/klaxon/secrets.env, type: config|noreplace, file_info: { mode: 0600 } }
      - { dst: /etc/klaxon/rules, type: dir }
      - { src: bin/completions/klaxon.bash, dst: /usr/share/bash-completion/completions/klaxon }
      - { src: bin/completions/klaxon.zsh, dst: /usr/share/zsh/vendor-completions/_klaxon }
      - { src: bin/completions/klaxon.fish, dst: /usr/share/fish/vendor_completions.d/klaxon.fish }
      - { src: docs, dst: /usr/share/doc/klaxon, type: tree }
    scripts:
      postinstall: deploy/deb/postinst
      preremove: deploy/deb/prerm

snapshot:
  version_template: "{{ .Version }}~{{ .ShortCommit }}"

# The files stay in dist/.
release:
  disable: true
