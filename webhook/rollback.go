package webhook

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// isRollback says whether an update takes a workload back to one of its own revisions.
// Only a denial comes here, so it can afford to decode the whole templates and to ask the API server.
func (h *handler) isRollback(ctx context.Context, r *request, kind workload.Kind) (bool, error) {
	var next, current corev1.PodTemplateSpec
	var written metav1.LabelSelector
	err := errors.Join(
		workload.DecodeAt(r.body, &written, []string{"request", "oldObject", "spec", "selector"}),
		workload.DecodeAt(r.body, &next, slices.Concat([]string{"request", "object"}, kind.TemplatePath)),
		workload.DecodeAt(r.body, &current, slices.Concat([]string{"request", "oldObject"}, kind.TemplatePath)))
	if err != nil || kind.Restores(&next, &current) {
		return false, withoutValue(err)
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return false, nil //nolint:nilerr // Only a custom resource can have a broken selector, and then it has no revisions.
	}
	revision, err := h.cluster.Revision(ctx, kind, new(r.OldObject.Metadata.Typed()), selector, &next)
	if revision == nil {
		return false, err
	}
	// A rollback keeps each annotation or restores the revision's. It brings no new one.
	for key, value := range annotation.Own(r.Object.Metadata.Annotations) {
		if value != r.OldObject.Metadata.Annotations[key] && value != revision.GetAnnotations()[key] {
			return false, nil
		}
	}
	return true, nil
}
