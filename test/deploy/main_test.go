// Package deploy_test checks the chart, the plain manifests, the alerts and the dashboard.
package deploy_test

import (
	"testing"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

// installed starts an API server that has deploy/, bar the webhook configurations and Services.
func installed(t *testing.T) *controlplane.Plane {
	plane := controlplane.New(t, controlplane.Options{})
	expect.NoError(t, plane.Install())
	return plane
}

func kubectl(t *testing.T, plane *controlplane.Plane, stdin string, args ...string) string {
	t.Helper()
	output, err := plane.Kubectl(stdin, args...)
	expect.NoError(t, err)
	return output
}
