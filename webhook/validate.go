package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

func (h *handler) validate(ctx context.Context, r *request) (answer, error) {
	if r.isPodCreate() {
		return h.validatePod(ctx, r)
	}
	kind, known := workload.Lookup(r.Kind.Group+"/"+r.Kind.Version, r.Kind.Kind)
	if !known || r.Operation != admissionv1.Create && r.Operation != admissionv1.Update {
		return allowed, nil
	}
	return h.validateWorkload(ctx, r, kind)
}

// unlessDecisive counts a doubt and drops it, unless the caches cannot bridge it and the namespace is strict or may have
// become so. Then the validator gives no verdict, and the API server, which knows the namespace's labels, applies the
// failure policy that goes with them.
func (h *handler) unlessDecisive(in *policy.Input, err error) error {
	if doubt, _ := errors.AsType[gather.Doubt](err); doubt.NoFallback && (doubt.Namespace || isStrict(in)) {
		return err
	}
	h.countStale(err)
	return nil
}

func isStrict(in *policy.Input) bool {
	return in.Namespace.Labels[annotation.Mode] == annotation.Strict
}

func (h *handler) validatePod(ctx context.Context, r *request) (answer, error) {
	in, _, err := h.cluster.Input(ctx, gather.Pod(r.Object.Pod(), true))
	if !r.isReinvocation() {
		// A record that the client sent proves nothing.
		delete(in.Pod.Annotations, annotation.Applied)
	}
	result := h.evaluatePod(ctx, &in)
	if doubt, _ := errors.AsType[gather.Doubt](err); doubt.Namespace && !isStrict(&in) && result.Mode != policy.Enforce {
		// Without a verdict, the API server admits a pod that is not enforced, unless its namespace has become strict.
		return allowed, err
	}
	if err := h.unlessDecisive(&in, err); err != nil {
		return allowed, err
	}
	if result.Verdict != policy.Denied && (!result.Unprotected || result.Mode == policy.Audit) {
		// The mutator has already warned of these.
		result.Findings = nil
	}
	return h.conclude(r, &in, &result, "Pod"), nil
}

func (h *handler) validateWorkload(ctx context.Context, r *request, kind workload.Kind) (answer, error) {
	in, err := h.workloadInput(ctx, r, kind, r.Object, "object", nil)
	if in == nil {
		return allowed, err
	}
	if r.OldObject != nil {
		var borrowed *corev1.PodTemplateSpec
		if r.OldObject.Spec.WorkloadRef == r.Object.Spec.WorkloadRef {
			// A second read could run out of time, or find the Deployment changed, which is not this update's doing.
			borrowed = in.Pod
		}
		if in.Previous, err = h.workloadInput(ctx, r, kind, r.OldObject, "oldObject", borrowed); err != nil {
			return allowed, err
		}
		if borrowed != nil && in.Previous != nil {
			in.Previous.Lender = in.Lender
		}
	}
	// The garbage collector orphans a workload by an update, which must pass.
	if in.Previous != nil && in.Previous.Origin == policy.OwnedTemplate {
		in.Origin = policy.OwnedTemplate
	}
	result := policy.Evaluate(*in)
	var ofBorrowers []string
	if kind.Kind == workload.Deployment.Kind && result.Verdict != policy.Denied {
		in, result, ofBorrowers = h.judgeBorrowers(in, result)
	}
	if result.Verdict == policy.Denied && r.OldObject != nil && kind.History != "" {
		rollback, err := h.isRollback(ctx, r, kind)
		if err != nil {
			return allowed, fmt.Errorf("can't tell whether this is a rollback: %w", err)
		}
		if rollback {
			in.Origin = policy.OwnedTemplate
			result = policy.Evaluate(*in)
		}
	}
	a := h.conclude(r, in, &result, kind.Kind)
	a.Warnings = slices.Concat(a.Warnings, optOutWarnings(in, &result), ofBorrowers)
	return a, nil
}

// workloadInput is nil for a Rollout whose workloadRef leads nowhere yet. The object is at the given field of the request.
// borrowed is the template of its workloadRef, if that has been read already.
func (h *handler) workloadInput(ctx context.Context, r *request, kind workload.Kind, o *workload.Object, field string, borrowed *corev1.PodTemplateSpec) (*policy.Input, error) {
	template, templateErr := o.Template(kind, r.body, "request", field)
	traits, traitsErr := o.Traits(kind, r.body, "request", field)
	if err := errors.Join(templateErr, traitsErr); err != nil {
		return nil, withoutValue(err)
	}
	if lender, borrows := o.Spec.WorkloadRef.Target(); borrows && o.Spec.WorkloadRef.Name != "" {
		var err error
		if template = borrowed; template == nil {
			template, err = h.cluster.Template(ctx, lender, r.Namespace, o.Spec.WorkloadRef.Name)
		}
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the workloadRef: %w", err)
		}
	}
	if template == nil {
		return nil, nil
	}
	in, _, err := h.cluster.Input(ctx, gather.Subject{Kind: kind.Kind, Object: new(o.Metadata.Typed()), Traits: traits, Pod: template})
	if err := h.unlessDecisive(&in, err); err != nil {
		return nil, err
	}
	return &in, nil
}
