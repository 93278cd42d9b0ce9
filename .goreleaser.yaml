# The archives, their SBOMs and checksums, and the krew manifest. Run it with make dist or make release, which set
# the variables. They pass --snapshot, so it needs no tag and no token, and publishes nothing.
version: 2
project_name: graceguard
dist: bin/goreleaser
force_token: github # It would refuse to run where tokens of several forges are set.
release:
  disable: true
changelog:
  disable: true
snapshot:
  version_template: '{{ trimprefix .Env.ARCHIVE_VERSION "v" }}'

builds:
  - targets: [PLATFORMS] # The Makefile fills this in, since it cannot be a template.
    binary: graceguard
    ldflags: ['{{ .Env.GO_LDFLAGS }}']

archives:
  - name_template: 'graceguard_{{ .Env.ARCHIVE_VERSION }}_{{ .Os }}_{{ .Arch }}'
    builds_info: &program {owner: root, group: root, mode: 0755}
    files:
      - {src: LICENSE, info: {owner: root, group: root, mode: 0644}}
      # This is a copy, because krew refuses an archive that holds a link.
      - {src: '{{ .ArtifactPath }}', dst: kubectl-graceguard, info: *program}

sboms:
  - artifacts: binary
    documents: ['graceguard_{{ .Env.ARCHIVE_VERSION }}_{{ .Os }}_{{ .Arch }}.spdx.json']
    args: [$artifact, --source-name=graceguard, '--source-version={{ .Env.ARCHIVE_VERSION }}', --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: checksums.txt

krews:
  - skip_upload: true
    url_template: '{{ .Env.DOWNLOAD_URL }}/{{ .ArtifactName }}'
    short_description: Find and fix rollouts that lose requests
    description: |
      Ranks workloads by what they lose at a rollout, derives their preStop
      hooks and grace periods, and verifies that a rollout loses no request.
