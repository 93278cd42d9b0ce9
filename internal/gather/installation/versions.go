package installation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
)

// Versions asks each replica that takes calls for its version, since a tag or a label can say anything.
// There are several in the middle of an upgrade. The State must be Ready.
func (i Installation) Versions(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	pods, err := readyPods(ctx, client, i.deployment)
	if err != nil {
		return nil, errors.New(cannotRead("the pods in "+i.deployment.Namespace, err))
	}
	var versions []string
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		answer := client.CoreV1().RESTClient().Get().Namespace(pod.Namespace).Resource("pods").
			Name(fmt.Sprintf("https:%s:%d", pod.Name, webhookPort(pod.Spec))).SubResource("proxy").Suffix("version").Do(ctx)
		switch err := answer.Error(); {
		case apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err): // This 404 is the replica's, and not the API server's.
			return nil, fmt.Errorf("its replica %s is from an older release, which does not tell it", pod.Name)
		case err != nil:
			return nil, errors.New(cannotRead("pods/proxy of "+pod.Namespace+"/"+pod.Name, err))
		}
		body, _ := answer.Raw()
		versions = append(versions, strings.TrimSpace(string(body)))
	}
	if len(versions) == 0 {
		return nil, errors.New("it has no ready replica")
	}
	slices.Sort(versions)
	return slices.Compact(versions), nil
}

// webhookPort is the one port that firewalls and network policies surely leave open to the API server.
func webhookPort(pod corev1.PodSpec) int32 {
	for _, port := range webhookContainer(pod).Ports {
		if port.Name == "webhook" {
			return port.ContainerPort
		}
	}
	return defaultPort
}
