package controlplane

import (
	"fmt"
	"strings"
)

// InstallSchemaless stands in for another project's namespaced CRD, such as Argo's Rollout.
func (p *Plane) InstallSchemaless(group, version, kind string) error {
	plural := strings.ToLower(kind) + "s"
	_, err := p.Kubectl(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
    - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, plural, group, kind, version), "apply", "-f", "-")
	if err == nil {
		_, err = p.Kubectl("", "wait", "crd", plural+"."+group, "--for", "condition=Established")
	}
	return err
}
