//go:build e2e && (bench || neighbours)

package e2e

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/test/internal/chart"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

func enableWitnesses(t *testing.T) {
	node.Tool(t, "helm")
	manifests, err := chart.Template("observe: {witness: {enabled: true}}", "--show-only=templates/witness.yaml", "--show-only=templates/observe.yaml")
	expect.NoError(t, err)
	_, err = node.TryKubectl(manifests, "apply", "-f", "-")
	expect.NoError(t, err)
	t.Cleanup(func() {
		_, err := node.TryKubectl(manifests, "delete", "-f", "-")
		expect.NoError(t, err)
		node.Install(t)
	})
	node.AwaitRollout(t, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: node.SystemNamespace, Name: "graceguard-observe"}})
}
