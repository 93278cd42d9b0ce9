package admission

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/expect"
)

const graceSum = "must exceed preStop 35s + drain 12s + buffer 5s = 52s; set 53 or more"

// kubectl returns stdout and stderr, which has the warnings.
func kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	cmd := plane.KubectlCommand(args...)
	// A comment keeps kubectl from taking flow-style YAML for JSON.
	cmd.Stdin = strings.NewReader("# yaml\n" + strings.ReplaceAll(stdin, "\t", " "))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", args, err, bytes.TrimSpace(output))
	}
	return string(output)
}

func personsPod(namespace string, annotations map[string]string, grace int64) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "pod", Annotations: annotations}, Spec: podSpec(grace)}
}

func TestTheAPIServerNeverAnswersInOurPlace(t *testing.T) {
	namespace := newNamespace(t, "")
	expect.NoError(t, gets(t, personsPod(namespace, declared(30), 30), 35, 53))
	wantDenial(t, gets(t, personsPod(namespace, declared(30), 20), 0, 0), "is 20 but "+graceSum)
	sleeper := func(grace int64) *corev1.Pod {
		pod := personsPod(namespace, declared(30), grace)
		pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 35}}}
		return pod
	}
	expect.NoError(t, gets(t, sleeper(30), 35, 53))
	wantDenial(t, gets(t, sleeper(20), 0, 0), "is 20 but "+graceSum)
}

func TestADenialNamesItsWorkloadTheNumbersAndTheHelp(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", declared(30), 45)
	err := plane.Client.Create(t.Context(), d)
	wantDenial(t, err, "Deployment "+d.Namespace+"/api: ")
	wantDenial(t, err, "would inject a preStop sleep of 35s and terminationGracePeriodSeconds 53")
	if !strings.HasSuffix(fmt.Sprint(err), helpURL) {
		t.Errorf("it does not end with the link: %v", err)
	}
}

func TestAControllersLabelIsNoWayPastTheRules(t *testing.T) {
	configuration, err := plane.Clientset.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "graceguard", metav1.GetOptions{})
	expect.NoError(t, err)
	tried := map[string]bool{}
	for _, entry := range configuration.Webhooks {
		for _, spared := range entry.ObjectSelector.MatchExpressions {
			pod := personsPod("default", declared(30), 45)
			pod.Labels, tried[spared.Key] = map[string]string{spared.Key: "copied"}, true
			wantDenial(t, gets(t, pod, 0, 0), graceSum)
		}
	}
	if len(tried) != 3 {
		t.Errorf("tried %v", tried)
	}
}

func TestEveryKindIsJudgedAndNoneIsMutated(t *testing.T) {
	namespace := newNamespace(t, "")
	const template = `template: {metadata: {labels: {a: b}}, spec: {terminationGracePeriodSeconds: GRACE, restartPolicy: %s, containers: [{name: app, image: app}]}}`
	server, job := `selector: {matchLabels: {a: b}}, `+fmt.Sprintf(template, "Always"), fmt.Sprintf(template, "Never")
	for kind, spec := range map[string]string{
		"apps/v1 Deployment": server, "apps/v1 StatefulSet": server, "apps/v1 DaemonSet": server, "apps/v1 ReplicaSet": server,
		"argoproj.io/v1alpha1 Rollout": server, "batch/v1 Job": job, "batch/v1 CronJob": `schedule: "@daily", jobTemplate: {spec: {` + job + `}}`,
	} {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: api, namespace: %s, annotations: {graceguard.io/drain-p99: 40s}}\nspec: {%s}", apiVersion, kind, namespace, spec)
		_, err := plane.Kubectl(strings.Replace(manifest, "GRACE", "20", 1), "create", "-f", "-")
		wantDenial(t, err, "terminationGracePeriodSeconds is 20 but must exceed")
		stored := kubectl(t, strings.Replace(manifest, "GRACE", "30", 1), "create", "-f", "-", "-o", "yaml")
		if strings.Contains(stored, "preStop") || !strings.Contains(stored, "terminationGracePeriodSeconds: 30") {
			t.Errorf("mutated: %s", stored)
		}
	}
}

func TestAPodOfACronJobGetsGraceOnly(t *testing.T) {
	spec := batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: podSpec(30)}}
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	cron := &batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: spec}}}
	cron.ObjectMeta = metav1.ObjectMeta{Namespace: newNamespace(t, ""), Name: "report", Annotations: map[string]string{"graceguard.io/drain-p99": "40s"}}
	expect.NoError(t, plane.Client.Create(t.Context(), cron))
	job := &batchv1.Job{ObjectMeta: childOf(t, cron), Spec: spec}
	expect.NoError(t, plane.Client.Create(t.Context(), job))
	expect.NoError(t, gets(t, &corev1.Pod{ObjectMeta: childOf(t, job), Spec: spec.Template.Spec}, 0, 46))
}

func TestAnOldViolatorKeepsWorking(t *testing.T) {
	namespace := newNamespace(t, "repair")
	set := deploy(t, deployment(namespace, "api", declared(30), 45))
	kubectl(t, "", "label", "namespace", namespace, "graceguard.io/mode=enforce", "--overwrite")
	expect.Eventually(t, func() error {
		if err := plane.Client.Create(t.Context(), deployment(namespace, "new", declared(30), 45), client.DryRunAll); err == nil {
			return fmt.Errorf("%s is not enforced yet", namespace)
		}
		return nil
	})
	expect.NoError(t, gets(t, podOf(t, set), 35, 53))
	for _, command := range []string{"rollout restart deployment/api", "set image deployment/api app=app:2", `patch deployment/api -p {"spec":{"replicas":5}}`} {
		if output := kubectl(t, "", append(strings.Fields(command), "-n", namespace)...); !strings.Contains(output, "Warning: graceguard: terminationGracePeriodSeconds is 45 but "+graceSum) {
			t.Errorf("%s: no warning in %s", command, output)
		}
	}
	_, err := plane.Kubectl("", "annotate", "deployment/api", "-n", namespace, "graceguard.io/drain-p99=13s", "--overwrite")
	wantDenial(t, err, "set 54 or more")
	kubectl(t, "", "annotate", "deployment/api", "-n", namespace, "graceguard.io/mode=audit")
	_, err = plane.Kubectl("", "annotate", "deployment/api", "-n", namespace, "graceguard.io/mode-")
	wantDenial(t, err, graceSum)

	// What the garbage collector does to orphan it.
	set.OwnerReferences = nil
	expect.NoError(t, plane.Client.Update(t.Context(), set))
	kubectl(t, "", "delete", "deployment/api", "-n", namespace)
}

func TestARollbackPasses(t *testing.T) {
	d := deployment(newNamespace(t, ""), "api", nil, 45)
	expect.NoError(t, plane.Client.Create(t.Context(), d))
	for revision, change := range []func(){
		func() { d.Annotations = declared(30) },
		func() { d.Spec.Template.Spec = podSpec(60) },
	} {
		change()
		// The first revision predates graceguard, so only its ReplicaSet is made.
		if revision > 0 {
			expect.NoError(t, plane.Client.Update(t.Context(), d))
		}
		set := newReplicaSet(t, d)
		set.Annotations["deployment.kubernetes.io/revision"] = fmt.Sprint(revision + 1)
		expect.NoError(t, plane.Client.Update(t.Context(), set))
	}

	lookalike := d.DeepCopy()
	lookalike.Spec.Template.Spec = podSpec(45)
	lookalike.Spec.Template.Spec.Containers[0].Image = "app:3"
	wantDenial(t, plane.Client.Update(t.Context(), lookalike), graceSum)
	if output := kubectl(t, "", "rollout", "undo", "deployment/api", "-n", d.Namespace); !strings.Contains(output, graceSum) {
		t.Errorf("no warning in %s", output)
	}
}

func TestStrictDeniesAControllersPod(t *testing.T) {
	pod := podOf(t, deploy(t, deployment(newNamespace(t, "strict"), "api", declared(30), 30)))
	pod.Spec = podSpec(45)
	wantDenial(t, gets(t, pod, 0, 0), graceSum)
}

func TestWhatIsNeverManaged(t *testing.T) {
	for _, namespace := range []string{"kube-system", "graceguard-system"} {
		pod := personsPod(namespace, declared(30), 20)
		pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: "RuntimeDefault"}}
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
		expect.NoError(t, gets(t, pod, 0, 20))
	}
	mirror := personsPod(newNamespace(t, "strict"), declared(30), 20)
	mirror.Annotations[corev1.MirrorPodAnnotationKey], mirror.Spec.NodeName = "1", "node"
	expect.NoError(t, gets(t, mirror, 0, 20))
}
