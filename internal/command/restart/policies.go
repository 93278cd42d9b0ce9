package restart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// policyResources lists, by API group, the objects that let traffic through or shape it by a pod's labels.
var policyResources = map[string][]string{
	networkingv1.GroupName:     {"networkpolicies"},
	"policy.networking.k8s.io": {"adminnetworkpolicies", "baselineadminnetworkpolicies", "clusternetworkpolicies"},
	"cilium.io":                {"ciliumnetworkpolicies", "ciliumclusterwidenetworkpolicies", "ciliumegressgatewaypolicies"},
	"crd.projectcalico.org":    {"networkpolicies", "globalnetworkpolicies"},
	"projectcalico.org":        {"networkpolicies", "globalnetworkpolicies"},
	"crd.antrea.io":            {"networkpolicies", "clusternetworkpolicies", "groups", "clustergroups", "egresses"},
	"security.istio.io":        {"authorizationpolicies", "peerauthentications", "requestauthentications"},
	"networking.istio.io":      {"sidecars", "envoyfilters", "gateways", "destinationrules"},
	"policy.linkerd.io":        {"servers"},
}

// bindingsResource is made by AWS's controllers for each Service whose pods or nodes are a load balancer's targets.
const bindingsResource = "targetgroupbindings"

// labelRule is a part of a policy that may choose the namespace's pods, as subjects or as peers.
type labelRule struct {
	policy string
	// needs says whether the policy would treat the pod differently without these labels.
	needs func(pod labels.Set, keys []string) bool
	// guess says that the policy may well be about other pods with the same labels.
	guess bool
}

// readPolicies reads every kind of policy that the cluster serves, and notes those that the user may not read.
func (n *network) readPolicies(ctx context.Context, options Options) error {
	client, err := dynamic.NewForConfig(options.Cluster)
	if err != nil {
		return err
	}
	served, err := discovery.ServerPreferredResources(options.Client.Discovery())
	if partly, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for version := range partly.Groups {
			if policyResources[version.Group] != nil {
				n.unread = append(n.unread, "the policies of "+version.Group)
			}
		}
	} else if err != nil {
		return err
	}
	for _, group := range served {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			kind := version.WithResource(resource.Name)
			if resource.Name == bindingsResource {
				_, err := client.Resource(kind).Namespace(n.namespace).List(ctx, metav1.ListOptions{Limit: 1})
				n.bindingsUnread = n.bindingsUnread || err != nil
			} else if slices.Contains(policyResources[version.Group], resource.Name) {
				if err := n.readKind(ctx, client.Resource(kind), kind.GroupResource().String(), resource.Namespaced); err != nil {
					return err
				}
			}
		}
	}
	slices.Sort(n.unread)
	return nil
}

func (n *network) readKind(ctx context.Context, client dynamic.NamespaceableResourceInterface, name string, namespaced bool) error {
	list, err := client.List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) && namespaced {
		if list, err = client.Namespace(n.namespace).List(ctx, metav1.ListOptions{}); err == nil {
			n.unread = append(n.unread, "other namespaces' "+name)
		}
	}
	if apierrors.IsForbidden(err) {
		n.unread = append(n.unread, name)
		return nil
	} else if err != nil {
		return ctrlclient.IgnoreNotFound(err)
	}
	for i := range list.Items {
		if err := n.addPolicy(&list.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

func (n *network) addPolicy(object *unstructured.Unstructured) error {
	title := object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
	own := object.GetNamespace() == n.namespace || object.GetNamespace() == ""
	if object.GroupVersionKind().Group != networkingv1.GroupName {
		n.addByWords(object, title, own)
		return nil
	}
	var policy networkingv1.NetworkPolicy
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy); err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &policy.Spec.PodSelector}}
	for _, rule := range policy.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range policy.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	for _, peer := range peers {
		here := own
		if namespaces, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector); peer.NamespaceSelector != nil {
			here = err != nil || n.namespaceLabels == nil || namespaces.Matches(n.namespaceLabels)
		}
		if selector, err := metav1.LabelSelectorAsSelector(peer.PodSelector); err == nil && here {
			n.rules = append(n.rules, labelRule{policy: title, needs: selectsBy(selector)})
		}
	}
	return nil
}

func selectsBy(selector labels.Selector) func(labels.Set, []string) bool {
	return func(pod labels.Set, keys []string) bool {
		rest := maps.Clone(pod)
		maps.DeleteFunc(rest, func(key, _ string) bool { return slices.Contains(keys, key) })
		return selector.Matches(pod) != selector.Matches(rest)
	}
}

var (
	labelWord = regexp.MustCompile(`[\w./-]+`)
	// anyValue finds the operators with which a selector can depend on a label whose value it does not name.
	anyValue = regexp.MustCompile(`Exists|DoesNotExist|has\s*\(| contains |(starts|ends) with `)
)

// addByWords judges another project's policy by the words in it, since each has its own language for selectors.
// That errs towards keeping a label.
func (n *network) addByWords(object *unstructured.Unstructured, title string, own bool) {
	// Istio's subsets only divide the pods that are still in a Service. Cilium also takes a list of rules under specs.
	unstructured.RemoveNestedField(object.Object, "spec", "subsets")
	text := fmt.Sprintln(object.Object["spec"], object.Object["specs"])
	words := labelWord.FindAllString(text, -1)
	namesLabel := func(pod labels.Set, keys []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool {
			return slices.Contains(words, key) && (pod[key] == "" || slices.Contains(words, pod[key]))
		})
	}
	namesKey := func(_ labels.Set, keys []string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(words, key) })
	}
	n.rules = append(n.rules, labelRule{title, namesLabel, !own})
	if anyValue.MatchString(text) {
		n.rules = append(n.rules, labelRule{title, namesKey, true})
	}
}
