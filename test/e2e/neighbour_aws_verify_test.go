//go:build e2e && neighbours

package e2e

import (
	"errors"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
)

// TestBesideAWSVerify follows a rollout in a target group that the controller made and keeps. The mock carries no
// traffic, so the requests go through HAProxy, and it drops a target at once where AWS would drain it.
func TestBesideAWSVerify(t *testing.T) {
	const delay = 20
	controller := awsPrepare(t)
	namespace := node.Namespace(t, awsStrings{awsGateLabel: "enabled"})
	controller.start(t, awsInstallations[0])
	for _, document := range []string{
		awsObject("v1", "Service", namespace, "api", nil, "selector: {app: api}, ports: [{port: 80, targetPort: http}]"),
		awsObject("networking.k8s.io/v1", "Ingress", namespace, "api", awsStrings{
			"kubernetes.io/ingress.class": "alb", awsALB + "target-type": "ip", awsALB + "target-group-attributes": awsDelayKey + "=20",
		}, "defaultBackend: {service: {name: api, port: {number: 80}}}"),
	} {
		expect.NoError(t, controller.create(t, awsParse(t, document)))
	}
	app := node.App(namespace, "api", 2)
	app.Annotations["graceguard.io/drain-p99"] = "5s"
	node.Eventually(t, "a readiness gate for new pods", func() error {
		pod := &corev1.Pod{ObjectMeta: app.Spec.Template.ObjectMeta, Spec: *app.Spec.Template.Spec.DeepCopy()}
		pod.Namespace, pod.Name = namespace, "probe"
		if err := node.Client.Create(t.Context(), pod, client.DryRunAll); err != nil || len(pod.Spec.ReadinessGates) == 0 {
			return errors.Join(errors.New("a pod got none"), err)
		}
		return nil
	})
	arn := awsField(awsBindings(t)[0], "spec", "targetGroupARN")

	run := verifyDeployment(t, app, "/", "--target-group-arn", arn)
	run.Env = append(awsEnvironment(), "KUBECONFIG="+os.Getenv("KUBECONFIG"), "KUBECACHEDIR="+os.Getenv("KUBECACHEDIR"))
	result := run.report(t, 0)
	wantSegments(t, result, allSegmentsPass)
	if result.TargetGroup.Delay != report.Seconds(delay*time.Second) || len(result.Pods) != 2 {
		t.Errorf("got %d old pods and the group %+v", len(result.Pods), result.TargetGroup)
	}
	for _, pod := range result.Pods {
		if pod.LeftTargetGroup == nil || pod.Containers[0].Hold != report.Seconds((delay+awsMargin)*time.Second) {
			t.Errorf("%s was not seen to leave the group, or did not hold for its delay: %+v", pod.Name, pod)
		}
	}
}
