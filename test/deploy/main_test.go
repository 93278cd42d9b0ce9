// Package deploy_test checks the chart, the plain manifests, the alerts and the dashboard.
package deploy_test

import (
	"testing"
	"time"

	"graceguard.io/graceguard/test/internal/controlplane"
)

// installed starts an API server that has deploy/, bar the webhook configurations and Services.
func installed(t *testing.T) *controlplane.Plane {
	plane := controlplane.New(t, controlplane.Options{})
	must(t, plane.Install())
	return plane
}

func kubectl(t *testing.T, plane *controlplane.Plane, stdin string, args ...string) string {
	t.Helper()
	output, err := plane.Kubectl(stdin, args...)
	must(t, err)
	return output
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
