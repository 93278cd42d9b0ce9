package deploy_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

// writesAndSecrets lists what an account may change in a namespace, and all that it may do with Secrets.
func writesAndSecrets(t *testing.T, plane *controlplane.Plane, account, namespace string) []string {
	as := rest.CopyConfig(plane.Config)
	as.Impersonate.UserName = "system:serviceaccount:" + controlplane.Namespace + ":" + account
	impersonated, err := client.New(as, client.Options{})
	expect.NoError(t, err)
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	expect.NoError(t, impersonated.Create(t.Context(), review))

	var rights []string
	for _, rule := range review.Status.ResourceRules {
		for _, resource := range rule.Resources {
			verbs := slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool {
				return resource != "secrets" && resource != "*" && slices.Contains([]string{"get", "list", "watch"}, verb)
			})
			// Every account may ask who it is.
			if len(verbs) > 0 && !strings.HasPrefix(resource, "selfsubject") {
				rights = append(rights, strings.Join(append([]string{resource}, rule.ResourceNames...), "/")+": "+strings.Join(verbs, " "))
			}
		}
	}
	slices.Sort(rights)
	return rights
}

func testLeastRights(t *testing.T, plane *controlplane.Plane) {
	everywhere := []string{"mutatingwebhookconfigurations/graceguard: patch", "validatingwebhookconfigurations/graceguard: patch"}
	equal(t, "the webhook's rights elsewhere", writesAndSecrets(t, plane, "graceguard", "default"), everywhere)
	equal(t, "the webhook's rights at home", writesAndSecrets(t, plane, "graceguard", controlplane.Namespace),
		slices.Insert(everywhere, 1, "secrets/graceguard-ca: get list watch create update patch"))
	equal(t, "observe's rights elsewhere", writesAndSecrets(t, plane, "graceguard-observe", "default"),
		[]string{"drainprofiles/status: update", "drainprofiles: create delete", "events: create", "shutdownpolicies/status: patch"})

	_, err := plane.Kubectl("apiVersion: v1\nkind: Secret\nmetadata: {name: other}", "apply", "--server-side", "-f", "-",
		"--namespace", controlplane.Namespace, "--as", "system:serviceaccount:graceguard-system:graceguard")
	if err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("applying another Secret gave %v", err)
	}
}

func testRestrictedPodSecurity(t *testing.T, plane *controlplane.Plane) {
	create := func(spec corev1.PodSpec) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: "trial"}, Spec: spec}
		return plane.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	var deployments appsv1.DeploymentList
	expect.NoError(t, plane.Client.List(t.Context(), &deployments, client.InNamespace(controlplane.Namespace)))
	if len(deployments.Items) == 0 {
		t.Fatal("there is no Deployment")
	}
	for _, deployment := range deployments.Items {
		spec := deployment.Spec.Template.Spec
		if err := create(spec); err != nil {
			t.Errorf("%s: %v", deployment.Name, err)
		}
		spec.SecurityContext = nil
		if err := create(spec); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
			t.Errorf("%s with no securityContext: got %v", deployment.Name, err)
		}
	}
}

func TestInstalled(t *testing.T) {
	t.Parallel()
	plane := installed(t)
	t.Run("least rights", func(t *testing.T) { testLeastRights(t, plane) })
	t.Run("restricted Pod Security", func(t *testing.T) { testRestrictedPodSecurity(t, plane) })
	t.Run("the alerts and the dashboard use real metrics", func(t *testing.T) { testQueriesUseRealMetrics(t, plane) })
	t.Run("a policy's conditions", func(t *testing.T) { testPolicyConditions(t, plane) })
}
