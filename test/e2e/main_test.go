//go:build e2e

// Package e2e tests graceguard on a real kubelet. Run it with make e2e; package node has the options.
package e2e

import (
	"os"
	"testing"

	"graceguard.io/graceguard/test/internal/node"
)

func TestMain(m *testing.M) { os.Exit(node.Main(m)) }
