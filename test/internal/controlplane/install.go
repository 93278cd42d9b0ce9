package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/test/internal/repo"
)

// Namespace is where deploy/ installs.
const Namespace = "graceguard-system"

// Install applies deploy/, apart from the webhook configurations and Services, and waits for its CRDs.
// With no controllers, its Deployments start nothing.
func (p *Plane) Install() error {
	err := p.applyManifests(func(object *unstructured.Unstructured) bool {
		return !isWebhookConfiguration(object) && object.GetKind() != "Service"
	})
	if err != nil {
		return err
	}
	return await("the CRDs", func(context.Context) error {
		if names, err := p.Kubectl("", "get", "crd", "-o", "name"); err != nil || names == "" {
			return err
		}
		_, err := p.Kubectl("", "wait", "crd", "--all", "--for", "condition=Established")
		return err
	})
}

// routeWebhooks applies deploy/'s webhook configurations, and points their Service at a loopback port.
// They still name the Service, so the API server checks the webhook's own certificate as in a cluster.
func (p *Plane) routeWebhooks(port int) error {
	return p.applyManifests(func(object *unstructured.Unstructured) bool {
		if object.GetKind() == "Service" {
			object.Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "127.0.0.1"}
			return true
		}
		if !isWebhookConfiguration(object) {
			return false
		}
		for _, webhook := range object.Object["webhooks"].([]any) {
			webhook.(map[string]any)["clientConfig"].(map[string]any)["service"].(map[string]any)["port"] = int64(port)
		}
		return true
	})
}

func isWebhookConfiguration(object *unstructured.Unstructured) bool {
	return strings.HasSuffix(object.GetKind(), "WebhookConfiguration")
}

// applyManifests applies the objects of deploy/ that keep accepts. It may change them.
func (p *Plane) applyManifests(keep func(*unstructured.Unstructured) bool) error {
	rendered, err := p.Kubectl("", "kustomize", repo.Path("deploy"))
	if err != nil {
		return err
	}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(rendered))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading deploy/: %w", err)
		}
		if !keep(object) {
			continue
		}
		err := p.Client.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("controlplane"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// ServiceAccountKubeconfig writes a kubeconfig with the rights of one of deploy/'s ServiceAccounts, and
// returns its path. The edits can send it elsewhere, such as through a proxy that delays watches.
func (p *Plane) ServiceAccountKubeconfig(name string, edits ...func(*clientcmdapi.Cluster)) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	token, err := p.Clientset.CoreV1().ServiceAccounts(Namespace).CreateToken(context.Background(), name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("getting a token for %s: %w", name, err)
	}
	cluster := &clientcmdapi.Cluster{Server: p.Config.Host, CertificateAuthorityData: p.Config.CAData}
	for _, edit := range edits {
		edit(cluster)
	}
	dir, err := os.MkdirTemp(p.dir, name)
	if err != nil {
		return "", err
	}
	path := dir + "/kubeconfig"
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: Namespace}},
		CurrentContext: name,
	}, path)
}
