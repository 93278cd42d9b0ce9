package admission

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/repo"
)

// shutdownPolicy matches only one namespace, so that it reaches no other test.
func shutdownPolicy(namespace, name, match, spec string) string {
	return fmt.Sprintf(`apiVersion: graceguard.io/v1alpha1
kind: ShutdownPolicy
metadata: {name: %s-%s}
spec: {match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, %[3]s}, %s}`, namespace, name, match, spec)
}

func TestAPolicyCountsForTheNextPod(t *testing.T) {
	namespace := newNamespace(t, "")
	kubectl(t, "", "annotate", "namespace", namespace, "graceguard.io/dereg-delay=10")
	set := deploy(t, deployment(namespace, "api", map[string]string{"graceguard.io/drain-p99": "12s", "graceguard.io/traffic": "served"}, 30))
	unmanaged := deploy(t, deployment(namespace, "other", nil, 30))
	apply := func(name, match, spec string, sleep int64) {
		t.Helper()
		kubectl(t, shutdownPolicy(namespace, name, match, spec), "apply", "-f", "-")
		awaitNoReads(t, func() error { return gets(t, podOf(t, set), sleep, sleep+18) })
	}
	apply("team", "", "values: {deregDelay: 30, drainP99: 1s}", 35)
	expect.NoError(t, gets(t, podOf(t, unmanaged), 0, 30))
	apply("web", "podSelector: {matchLabels: {app: api}}", "priority: 1, values: {margin: 7s}", 37)
	apply("web", "", "priority: 1, values: {margin: 8s, deregDelay: 40s}", 48)
	// The CRD does not bound this form of duration.
	apply("web", "", "priority: 1, values: {margin: 8s, deregDelay: PT2H}", 35)

	apply("web", "", "values: {margin: 9s}, expires: '2999-01-01T00:00:00Z'", 39)
	apply("web", "", "values: {margin: 9s}, expires: '"+time.Now().Add(2*time.Second).Format(time.RFC3339)+"'", 35)
	kubectl(t, "", "delete", "shutdownpolicy", namespace+"-team")
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 15, 33) })
}

func TestAPolicyLoosensAStrictNamespace(t *testing.T) {
	namespace := newNamespace(t, "strict")
	create := func() error {
		return plane.Client.Create(t.Context(), deployment(namespace, "api", declared(30), 45), client.DryRunAll)
	}
	wantDenial(t, create(), graceSum)
	kubectl(t, shutdownPolicy(namespace, "exempt", "", "values: {mode: audit}"), "apply", "-f", "-")
	expect.Eventually(t, create)
}

func TestOnlyANamespaceSelectorLoosensStrict(t *testing.T) {
	namespace := inheritingNamespace(t, "strict")
	escape := func() error {
		pod := personsPod(namespace, map[string]string{"graceguard.io/skip-containers": "app"}, 1)
		pod.Labels = map[string]string{"team": namespace}
		return plane.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	for i, spec := range []string{
		"values: {mode: enforce, drainP99: %ds}",
		"values: {mode: audit, traffic: none, deregDelay: 0, drainP99: %ds}, match: {podSelector: {matchLabels: {team: " + namespace + "}}}",
	} {
		// The longer drain shows that the webhook has heard of the policy.
		drain := 20 + i
		kubectl(t, "{apiVersion: graceguard.io/v1alpha1, kind: ShutdownPolicy, metadata: {name: wide}, spec: {"+fmt.Sprintf(spec, drain)+"}}", "apply", "-f", "-")
		expect.Eventually(t, func() error {
			err := escape()
			if err == nil {
				t.Fatalf("%s: the pod was admitted", spec)
			}
			if strings.Contains(err.Error(), fmt.Sprintf("preStop 35s + drain %ds", drain)) {
				return nil
			}
			return err
		})
	}
	kubectl(t, "", "delete", "shutdownpolicy", "wide")
	expect.Eventually(t, func() error { return gets(t, personsPod(namespace, nil, 30), 35, 53) })
}

func TestAPolicyByClassRaisesAndNeverDenies(t *testing.T) {
	namespace := newNamespace(t, "enforce")
	kubectl(t, `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 80}]}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, annotations: {graceguard.io/margin: 9s}},
   spec: {ingressClassName: nginx, defaultBackend: {service: {name: api, port: {number: 80}}}}}
`, "apply", "-n", namespace, "-f", "-")
	kubectl(t, shutdownPolicy(namespace, "nginx", "ingressClasses: [nginx]", "values: {deregDelay: 30s}"), "apply", "-f", "-")
	set := deploy(t, deployment(namespace, "api", map[string]string{"graceguard.io/drain-p99": "12s"}, 45))
	awaitNoReads(t, func() error { return gets(t, podOf(t, set), 35, 53) })

	output := kubectl(t, "", "annotate", "deployment/api", "-n", namespace, "example.com/touched=yes")
	for _, want := range []string{"terminationGracePeriodSeconds is 45", `"graceguard.io/margin" on Ingress shop has no effect; put it on Deployment api`} {
		if !strings.Contains(output, want) {
			t.Errorf("want a warning with %q, got %s", want, output)
		}
	}
}

func TestTheCRDValidatesAPolicy(t *testing.T) {
	for values, valid := range map[string]bool{
		"deregDelay: 3600, margin: '1.5', buffer: 850ms, traffic: none": true,
		"deregDelay: auto, margin: PT30S, buffer: 30 S, sidecars: []":   true,
		"drainP99: '1m30s, worker=auto', ignore: [spot-deadline]":       true,
		"drainP99: 24h": true, "witness: always": true, "witness: never": false,
		"mode: strict": false, "traffic: some": false, "deregDelay: soon": false, "deregDelay: 61m": false, "deregDelay: 3601": false,
		"margin: '3601'": false, "margin: auto": false, "buffer: -1": false, "drainP99: 25h": false, "drainP99: worker=": false, "ignore: [a/b]": false,
	} {
		_, err := plane.Kubectl(shutdownPolicy("none", "p", "", "values: {"+values+"}"), "create", "--dry-run=server", "--validate=false", "-f", "-")
		key, _, _ := strings.Cut(values, ":")
		if valid != (err == nil) || err != nil && !strings.Contains(err.Error(), "spec.values."+key) {
			t.Errorf("%s: got %v", values, err)
		}
	}
}

// verify and probe read a running pod's values through gather.Live.
func TestTheCommandsReadTheClustersPolicies(t *testing.T) {
	namespace := newNamespace(t, "")
	set := deploy(t, deployment(namespace, "api", map[string]string{"graceguard.io/drain-p99": "12s", "graceguard.io/traffic": "served"}, 30))
	kubectl(t, shutdownPolicy(namespace, "team", "", "values: {deregDelay: 30s}"), "apply", "-f", "-")
	kubectl(t, shutdownPolicy(namespace, "broken", "", "priority: 1, values: {deregDelay: 9s, margin: PT2H}"), "apply", "-f", "-")
	// Every command names a broken policy, whatever it matches, so the other tests must not find it.
	defer kubectl(t, "", "delete", "shutdownpolicy", namespace+"-broken")
	source, complaint := "ShutdownPolicy "+namespace+"-team", namespace+"-broken: spec.values.margin"

	binary, err := repo.Graceguard()
	expect.NoError(t, err)
	output, err := exec.Command(binary, "check", "--cluster", "--explain", "-n", namespace, "--kubeconfig", plane.Kubeconfig).CombinedOutput()
	if said := strings.Join(strings.Fields(string(output)), " "); err != nil || !strings.Contains(said, source) || !strings.Contains(said, complaint) {
		t.Errorf("want %q and %q from check, got %v:\n%s", source, complaint, err, output)
	}

	live, err := gather.NewLive(plane.Config, config.Config{})
	expect.NoError(t, err)
	dereg := live.Declared(t.Context(), podOf(t, set), "", nil).Dereg
	if dereg.Duration != 30*time.Second || dereg.Source != source || !strings.Contains(strings.Join(live.Notes, "\n"), complaint) {
		t.Errorf("got %+v and the notes %q", dereg, live.Notes)
	}
}
