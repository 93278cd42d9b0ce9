package routes

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"graceguard.io/graceguard/internal/gather/field"
	"graceguard.io/graceguard/internal/spec/annotation"
)

// Kinds lists what to watch or list in a cluster. A new route source is one row here, and its parser.
var Kinds = []Kind{
	row(corev1.GroupName, serviceKind, "services", namespaced, parseService, "v1"),
	row(networkingv1.GroupName, ingressKind, "ingresses", namespaced, parseIngress, "v1"),
	row(networkingv1.GroupName, classKind, "ingressclasses", clusterWide, parseClass, "v1"),
	row("elbv2.k8s.aws", classParamsKind, "ingressclassparams", clusterWide, parseClassParams, "v1beta1"),
	row("cloud.google.com", backendConfigKind, "backendconfigs", namespaced, parseBackendConfig, "v1"),
	row("elbv2.k8s.aws", "TargetGroupBinding", "targetgroupbindings", namespaced, parseBinding, "v1beta1"),
	row(autoModeGroup, "TargetGroupBinding", "targetgroupbindings", namespaced, parseBinding, "v1"),
	row(gatewayGroup, "HTTPRoute", "httproutes", namespaced, parseGatewayRoute, "v1", "v1beta1"),
	row(gatewayGroup, "GRPCRoute", "grpcroutes", namespaced, parseGatewayRoute, "v1", "v1alpha2"),
	row(gatewayGroup, "TCPRoute", "tcproutes", namespaced, parseGatewayRoute, "v1", "v1alpha2"),
	row(gatewayGroup, "UDPRoute", "udproutes", namespaced, parseGatewayRoute, "v1", "v1alpha2"),
	row(gatewayGroup, "TLSRoute", "tlsroutes", namespaced, parseGatewayRoute, "v1", "v1alpha3", "v1alpha2"),
	row(gatewayGroup, listenerSetKind, "listenersets", namespaced, parseListenerSet, "v1"),
	row(gatewayGroup, gatewayKind, "gateways", namespaced, parseGateway, "v1", "v1beta1"),
	row(gatewayGroup, gatewayClassKind, "gatewayclasses", clusterWide, parseGatewayClass, "v1", "v1beta1"),
	row(awsGatewayGroup, groupConfigurationKind, "targetgroupconfigurations", namespaced, parseGroupConfiguration, "v1", "v1beta1"),
	row(awsGatewayGroup, balancerConfigurationKind, "loadbalancerconfigurations", namespaced, parseBalancerConfiguration, "v1", "v1beta1"),
	row("networking.gke.io", "GCPBackendPolicy", "gcpbackendpolicies", namespaced, parseBackendPolicy, "v1"),
	row("admissionregistration.k8s.io", webhooksKind, "mutatingwebhookconfigurations", clusterWide, parseGateWebhook, "v1"),
}

// An Argo Rollout is read from files only. In a cluster, Argo has written its Services into the Ingress.
var readKinds = append(slices.Clip(Kinds), row("argoproj.io", rolloutKind, "rollouts", namespaced, parseRollout, "v1alpha1"))

const namespaced, clusterWide = true, false

// Kind is a kind of object that an [Index] reads. Its GroupVersionKind has the preferred version.
type Kind struct {
	schema.GroupVersionKind
	// Versions lists the API versions that a cluster may serve, the preferred one first.
	Versions   []string
	Resource   string
	Namespaced bool
	// Custom kinds come as unstructured objects. A cluster may lack them, and a reader goes on if it may not list them.
	Custom bool

	goType reflect.Type
	parse  func(runtime.Object) (record, error)
}

// row describes a kind whose parser takes a T: a type of k8s.io/api, an unstructured object, or a struct of the fields in use.
func row[T any](group, kind, resource string, namespaced bool, parse func(*T) record, versions ...string) Kind {
	goType := reflect.TypeFor[T]()
	return Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: group, Version: versions[0], Kind: kind},
		Versions:         versions, Resource: resource, Namespaced: namespaced,
		Custom: !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/"), goType: goType,
		parse: func(object runtime.Object) (record, error) {
			typed, ok := reflect.TypeAssert[*T](reflect.ValueOf(object))
			if !ok {
				typed = new(T)
				if err := field.Decode(object.(runtime.Unstructured).UnstructuredContent(), typed); err != nil {
					return nil, err
				}
			}
			return parse(typed), nil
		},
	}
}

// New returns an empty object to decode into: typed for a built-in kind, and unstructured for a custom one.
func (k Kind) New() runtime.Object {
	if k.Custom {
		return &unstructured.Unstructured{}
	}
	return reflect.New(k.goType).Interface().(runtime.Object)
}

// identify returns nil for a kind that is not read. It also goes by the Go type, since a client's typed objects have no TypeMeta.
func identify(object runtime.Object) (*Kind, key) {
	named, goType := object.GetObjectKind().GroupVersionKind().GroupKind(), reflect.TypeOf(object).Elem()
	for i := range readKinds {
		if kind := &readKinds[i]; kind.GroupKind() == named || !kind.Custom && kind.goType == goType {
			meta := object.(metav1.Object)
			id := key{kind: kind.Kind, name: meta.GetName()}
			if kind.Namespaced {
				id.namespace = meta.GetNamespace()
			}
			if kind.Group == autoModeGroup {
				id.kind = kind.GroupKind().String() // During a migration, both controllers' bindings may have one name.
			}
			return kind, id
		}
	}
	return nil, key{}
}

// Trim cuts an object down, in place, to what [Index.Set] reads, for a cache that keeps it.
func Trim(object runtime.Object) {
	meta := object.(metav1.Object)
	annotations, labels := meta.GetAnnotations(), meta.GetLabels()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !isRead(key) })
	maps.DeleteFunc(labels, func(key, _ string) bool { return !isStackLabel(key) })
	meta.SetAnnotations(annotations)
	meta.SetLabels(labels)
	meta.SetManagedFields(nil)
	meta.SetOwnerReferences(nil)
	if generic, ok := object.(*unstructured.Unstructured); ok {
		delete(generic.Object, "status")
	} else if status := reflect.ValueOf(object).Elem().FieldByName("Status"); status.IsValid() {
		status.SetZero()
	}
}

var readPrefixes = []string{
	annotation.Prefix, albPrefix, nlbPrefix, nlbActions, gkePrefix, "beta." + gkePrefix, appGatewayPrefix, classAnnotation, networkingv1.AnnotationIsDefaultIngressClass,
}

func isRead(key string) bool {
	return slices.ContainsFunc(readPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
