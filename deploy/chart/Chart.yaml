apiVersion: v2
name: graceguard
description: Derives, injects and enforces preStop hooks and grace periods, so that rollouts lose no request.
type: application
version: 0.1.0
# The native sleep action and matchConditions. The suffix admits versions such as 1.31.2-eks-7f9249a.
kubeVersion: ">=1.30.0-0"
