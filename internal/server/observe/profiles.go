package observe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
)

var errWorkloadGone = errors.New("the workload is gone")

// profiles reads and writes DrainProfiles.
type profiles struct {
	rest      rest.Interface
	options   runtime.ParameterCodec
	workloads dynamic.Interface
	log       logr.Logger
}

func newProfiles(config *rest.Config, workloads dynamic.Interface, log logr.Logger) (p profiles, err error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return p, err
	}
	p = profiles{options: runtime.NewParameterCodec(scheme), workloads: workloads, log: log}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	p.rest, err = rest.RESTClientFor(config)
	return p, err
}

func (p profiles) in(namespace string) *gentype.Client[*v1alpha1.DrainProfile] {
	return gentype.NewClient(drainprofile.Resource.Resource, p.rest, p.options, namespace, func() *v1alpha1.DrainProfile { return &v1alpha1.DrainProfile{} })
}

// get reads a profile without the status fields that do not decode, so that the next write replaces them.
// The CRD's schema admits some values that Go's types do not, such as a time with a lowercase "t".
func (p profiles) get(ctx context.Context, namespace, name string) (*v1alpha1.DrainProfile, error) {
	text, err := p.rest.Get().Namespace(namespace).Resource(drainprofile.Resource.Resource).Name(name).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var stored struct {
		v1alpha1.DrainProfile
		Status map[string]json.RawMessage `json:"status"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, err
	}
	profile := &stored.DrainProfile
	for field, value := range stored.Status {
		trial := profile.Status
		if err := json.Unmarshal(fmt.Appendf(nil, "{%q:%s}", field, value), &trial); err != nil {
			p.log.Error(err, "discarding a field of a DrainProfile's status that does not decode", "namespace", namespace, "name", name, "field", field)
		} else {
			profile.Status = trial
		}
	}
	return profile, nil
}

// write counts samples in a workload's profile, in one update, and returns those that it had not counted before.
// The update fails if the profile has changed since it was read, so two leaders cannot both count a pod.
func (p profiles) write(ctx context.Context, about subject, samples []sample, declared declaredDrains) (*v1alpha1.DrainProfileStatus, []sample, error) {
	profile, err := p.open(ctx, about)
	if err != nil {
		return nil, nil, err
	}
	before := profile.DeepCopyObject()
	bound(&profile.Status)
	profile.Status.Rollouts = drainprofile.Rollouts(profile)
	fresh := count(&profile.Status, samples, time.Now())
	summarize(&profile.Status, declared)
	if !equality.Semantic.DeepEqual(before, profile) {
		_, err = p.in(about.namespace).UpdateStatus(ctx, profile, metav1.UpdateOptions{})
	}
	return &profile.Status, fresh, err
}

// open returns the workload's profile. It makes one if there is none, or if the one there belongs to a
// deleted workload of the same name.
func (p profiles) open(ctx context.Context, about subject) (*v1alpha1.DrainProfile, error) {
	client, name := p.in(about.namespace), drainprofile.Name(about.WorkloadReference)
	existing, err := p.get(ctx, about.namespace, name)
	found := err == nil
	if !found && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if found && drainprofile.Serves(existing, about.WorkloadReference) {
		return existing, nil
	}

	// The last pods of a deleted workload must not replace the profile of its successor.
	kind := about.kind()
	owner, err := p.workloads.Resource(kind.GroupVersion().WithResource(kind.Resource)).Namespace(about.namespace).Get(ctx, about.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (owner.GetUID() != about.UID || owner.GetDeletionTimestamp() != nil) {
		return nil, errWorkloadGone
	} else if err != nil {
		return nil, err
	}
	if found {
		if err := client.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(existing.UID))); err != nil {
			return nil, err
		}
	}
	created, err := client.Create(ctx, &v1alpha1.DrainProfile{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{
			APIVersion: kind.GroupVersion().String(), Kind: about.Kind, Name: about.Name, UID: about.UID, Controller: new(true),
		}}},
		Spec: v1alpha1.DrainProfileSpec{Workload: about.WorkloadReference},
	}, metav1.CreateOptions{})
	if isNamespaceGone(err) {
		return nil, errWorkloadGone
	} else if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the DrainProfile CRD is not installed; install graceguard's manifests or chart again: %w", err)
	}
	return created, err
}
