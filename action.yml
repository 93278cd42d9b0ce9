name: graceguard check
description: Check that preStop hooks and grace periods let a rollout finish its requests.
inputs:
  paths:
    description: The files and folders to judge, one on each line.
    default: .
  flags:
    description: More flags for graceguard check, one on each line, as in --fail-on=warning.
    default: ''
  sarif:
    description: A file to which the findings are also written as SARIF, for code scanning.
    default: ''
  release:
    description: >-
      The URL or the folder that has a release's archives and checksums.txt.
      By default, it is the GitHub release of the tag by which this action is used, so set it if you pin a commit.
    default: ''
runs:
  using: composite
  steps:
    # Inputs reach the script only as variables, so none of them is ever run.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/hack/action"'
      env:
        CHECK_PATHS: ${{ inputs.paths }}
        CHECK_FLAGS: ${{ inputs.flags }}
        CHECK_SARIF: ${{ inputs.sarif }}
        RELEASE: ${{ inputs.release }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
