# The hook reads whole folders, not the changed files: a verdict also depends on the Namespaces,
# Services and Ingresses in other files. Name your own folders in args.
- id: graceguard-check
  name: graceguard check
  description: Check that preStop hooks and grace periods let a rollout finish its requests.
  entry: graceguard check
  args: [.]
  language: golang
  files: \.(ya?ml|json)$
  pass_filenames: false
