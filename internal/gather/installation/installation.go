// Package installation finds out how graceguard is installed in a cluster, so that a command can judge
// with the same settings as the webhook.
package installation

import (
	"context"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/termination"
)

// These names are fixed by the manifests in deploy/.
const (
	name             = "graceguard"
	defaultNamespace = "graceguard-system"
	defaultPort      = 9443
	configVolume     = "config"
	configKey        = "config.yaml"
	configAnnotation = "graceguard-config"
)

// State says whether the webhook can change new pods.
type State string

// The states. Unknown means that the objects which would tell could not be read.
const (
	Ready   State = "ready"
	Unready State = "unready"
	Absent  State = "absent"
	Unknown State = "unknown"
)

// Installation is what could be learned of the installed webhook. What could not be read is zero.
type Installation struct {
	State State
	// Problem is a sentence for the user that explains the State. It is empty if the State is Ready.
	Problem string
	Config  config.Config
	// ConfigProblem is a sentence that says why Config may differ from the one that the webhook uses.
	ConfigProblem string
	// ExcludedNamespaces are those for which the API server never calls the webhook.
	ExcludedNamespaces []string
	Image              string

	deployment *appsv1.Deployment
}

// Find reads the MutatingWebhookConfiguration, the webhook's Deployment and its config. It never fails,
// because every command is of use without the webhook, and to people who may not read these objects.
func Find(ctx context.Context, client kubernetes.Interface) Installation {
	found, namespace := Installation{State: Ready}, defaultNamespace
	registration, registrationErr := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(registrationErr) {
		return Installation{State: Absent, Problem: "The webhook is not installed: the cluster has no MutatingWebhookConfiguration named graceguard. Nothing is injected or denied."}
	}
	if registrationErr == nil && len(registration.Webhooks) > 0 {
		found.ExcludedNamespaces = excludedBy(registration.Webhooks[0])
		if service := registration.Webhooks[0].ClientConfig.Service; service != nil {
			namespace = service.Namespace
		}
	}

	deployment, err := client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	title := "Deployment " + namespace + "/" + name
	switch {
	case registrationErr != nil:
		found.State, found.Problem = Unknown, "It is not known whether the webhook is installed: "+cannotRead("MutatingWebhookConfiguration "+name, registrationErr)+"."
	case apierrors.IsNotFound(err):
		found.State, found.Problem = Unready, "The webhook is not ready: its "+title+" does not exist. New pods get no hook."
	case err != nil:
		found.State, found.Problem = Unknown, "It is not known whether the webhook is ready: "+cannotRead(title, err)+"."
	case deployment.Status.ReadyReplicas == 0:
		found.State, found.Problem = Unready, "The webhook is not ready: its "+title+" has no ready replica. New pods get no hook."
	}
	if err != nil {
		found.ConfigProblem = useDefaults(cannotRead(title, err))
		return found
	}
	found.deployment = deployment
	found.readDeployment(ctx, client, deployment)
	return found
}

func excludedBy(webhook admissionv1.MutatingWebhook) (namespaces []string) {
	if webhook.NamespaceSelector == nil {
		return nil
	}
	for _, requirement := range webhook.NamespaceSelector.MatchExpressions {
		if requirement.Key == corev1.LabelMetadataName && requirement.Operator == metav1.LabelSelectorOpNotIn {
			namespaces = append(namespaces, requirement.Values...)
		}
	}
	return namespaces
}

func (i *Installation) readDeployment(ctx context.Context, client kubernetes.Interface, deployment *appsv1.Deployment) {
	if deployment.Status.UpdatedReplicas < deployment.Status.Replicas {
		// A replica that refuses its config never becomes ready, and the old ones go on with theirs, whose ConfigMap may have been pruned.
		ready, _ := readyPods(ctx, client, deployment) // The message below also covers pods that cannot be listed.
		if len(ready) > 0 && i.readPod(ctx, client, deployment.Namespace, ready[0].Annotations, ready[0].Spec) == "" {
			i.ConfigProblem = "The webhook is in the middle of a rollout. This run uses the config of its newest ready replica, " + ready[0].Name + "."
			return
		}
		i.ConfigProblem = "The webhook is in the middle of a rollout. This run uses its newest config, but its replicas may still use an older one."
	}
	template := deployment.Spec.Template
	if problem := i.readPod(ctx, client, deployment.Namespace, template.Annotations, template.Spec); problem != "" {
		i.ConfigProblem = useDefaults(problem)
	}
}

// readPod takes the image and the config of one of the webhook's pods, and says why if it cannot read the config.
func (i *Installation) readPod(ctx context.Context, client kubernetes.Interface, namespace string, annotations map[string]string, pod corev1.PodSpec) (problem string) {
	i.Image = webhookContainer(pod).Image

	// The Helm chart keeps the config in an annotation of the pod, and the kustomization in a ConfigMap.
	written := annotations[configAnnotation]
	for _, volume := range pod.Volumes {
		if volume.Name != configVolume || volume.ConfigMap == nil {
			continue
		}
		configMap, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return cannotRead("ConfigMap "+namespace+"/"+volume.ConfigMap.Name, err)
		}
		written = configMap.Data[configKey]
	}
	// Unknown keys are accepted here, since the webhook may be newer than this command.
	if err := yaml.Unmarshal([]byte(written), &i.Config); err != nil {
		i.Config = config.Config{}
		return fmt.Sprintf("it is not valid (%v)", err)
	}
	return ""
}

func webhookContainer(pod corev1.PodSpec) corev1.Container {
	isWebhook := func(c corev1.Container) bool { return c.Name == name }
	return pod.Containers[max(0, slices.IndexFunc(pod.Containers, isWebhook))]
}

// readyPods returns the newest first.
func readyPods(ctx context.Context, client kubernetes.Interface, deployment *appsv1.Deployment) ([]corev1.Pod, error) {
	pods, err := client.CoreV1().Pods(deployment.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !termination.IsReady(&pod) }), nil
}

func cannotRead(object string, err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "you are not allowed to read " + object
	case apierrors.IsNotFound(err):
		return object + " does not exist"
	}
	return fmt.Sprintf("reading %s failed (%v)", object, err)
}

func useDefaults(reason string) string {
	return "The built-in defaults stand in for the webhook's config, because " + reason + "."
}
