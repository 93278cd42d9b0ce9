# The cluster's defaults; docs/configuration.md lists the keys.
# After changing the mode, run `make manifests`: it also decides what is refused while the webhook is down.
defaults:
  mode: enforce
