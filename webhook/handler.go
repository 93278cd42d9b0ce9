package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

const (
	mutating   = "mutate"
	validating = "validate"
)

// cluster is the part of gather.Cluster that admission uses.
type cluster interface {
	Input(ctx context.Context, subject gather.Subject) (policy.Input, v1alpha1.WorkloadReference, error)
	HasOnlyReplica(ctx context.Context, namespace string, owner policy.Object) (bool, error)
	Template(ctx context.Context, kind workload.Kind, namespace, name string) (*corev1.PodTemplateSpec, error)
	Revision(ctx context.Context, kind workload.Kind, owner *metav1.ObjectMeta, selector labels.Selector, template *corev1.PodTemplateSpec) (metav1.Object, error)
	Borrowers(namespace, name string) []policy.Object
}

// handler serves one of the two webhooks.
type handler struct {
	name           string
	ownNamespace   string
	cluster        cluster
	configurations registrationclient.MutatingWebhookConfigurationInterface
	bodies         *bodyReader
	log            logr.Logger
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	// The server cancels every request's context when it begins to stop, but these still deserve their answer.
	ctx := context.WithoutCancel(r.Context())
	if refused := h.bodies.with(w, r, func(body []byte, decoded func()) { h.respond(ctx, w, body, decoded) }); refused != nil {
		h.count(refused)
		http.Error(w, refused.Error(), refused.status)
	}
	duration.WithLabelValues(h.name).Observe(time.Since(start).Seconds())
}

func (h *handler) respond(ctx context.Context, w http.ResponseWriter, body []byte, decoded func()) {
	uid, a, refused := h.judge(ctx, body, decoded)
	if refused != nil {
		h.count(refused)
		// The validator leaves the outcome to its failure policy, as if it were down. The mutator never stands in a pod's way.
		if h.name == validating || uid == "" {
			http.Error(w, refused.Error(), refused.status)
			return
		}
		a = answer{Allowed: true, Warnings: []string{fmt.Sprintf("graceguard: admitted unchanged: %.200q", refused.Error())}}
	}
	a.UID = uid
	if err := a.send(w); err != nil {
		h.log.Info("the caller left before the answer", "error", err.Error())
	}
	if a.logged != nil {
		h.log.Info("verdict", a.logged...)
	}
}

func (h *handler) judge(ctx context.Context, body []byte, decoded func()) (uid string, a answer, refused *refusal) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error(nil, "recovered from a panic", "stack", string(debug.Stack()))
			refused = &refusal{http.StatusInternalServerError, reasonPanic, fmt.Errorf("internal error: %v", cause)}
		}
	}()
	r, err := decode(body)
	decoded()
	uid = r.UID
	// All live reads share this deadline, so that the answer comes within the API server's time-out of 2 s.
	ctx, cancel := context.WithTimeout(ctx, gather.ReadTimeout)
	defer cancel()
	switch {
	case err != nil:
		return uid, a, &refusal{http.StatusBadRequest, reasonMalformed, err}
	case r.Object == nil || r.SubResource != "" || r.Namespace == h.ownNamespace:
		return uid, allowed, nil
	case h.name == mutating:
		a, err = h.mutate(ctx, r)
	default:
		a, err = h.validate(ctx, r)
	}
	if _, stale := errors.AsType[gather.Doubt](err); stale {
		return uid, a, &refusal{http.StatusServiceUnavailable, reasonStale, err}
	}
	if err != nil {
		return uid, a, &refusal{http.StatusInternalServerError, reasonInternal, err}
	}
	return uid, a, nil
}

func (h *handler) count(refused *refusal) {
	failures.WithLabelValues(h.name, refused.reason).Inc()
	h.log.Error(refused.error, "no verdict", "webhook", h.name, "reason", refused.reason)
}

// countStale counts a live read that failed, or a cache that is stale.
func (h *handler) countStale(err error) {
	if err != nil {
		failures.WithLabelValues(h.name, reasonStale).Inc()
		h.log.Error(err, "what is cached may be out of date", "webhook", h.name)
	}
}

// evaluatePod confirms that a pod is its workload's only replica before it lets the pod go without a hold.
// If the API server does not answer, the pod gets the hold.
func (h *handler) evaluatePod(ctx context.Context, in *policy.Input) policy.Result {
	result := policy.Evaluate(*in)
	if result.Traffic != policy.Sole {
		return result
	}
	var err error
	if in.OnlyReplica, err = h.cluster.HasOnlyReplica(ctx, in.Namespace.Name, in.Workload); in.OnlyReplica {
		return result
	}
	h.countStale(err)
	return policy.Evaluate(*in)
}

// conclude counts a verdict and makes its answer. The log gets rule ids and never messages or specs, so no part of a pod's env can leak.
func (h *handler) conclude(r *request, in *policy.Input, result *policy.Result, kind string) answer {
	decisions.WithLabelValues(h.name, kind, cmp.Or(string(result.Mode), "unmanaged"), string(result.Verdict)).Inc()
	var rules []string
	for i := range result.Findings {
		finding := &result.Findings[i]
		findings.WithLabelValues(finding.Rule, string(finding.Severity)).Inc()
		if finding.Severity != policy.Info && !slices.Contains(rules, finding.Rule) {
			rules = append(rules, finding.Rule)
		}
	}
	name := cmp.Or(r.Object.Metadata.Name, r.Object.Metadata.GenerateName)
	a := answerFor(in, result, name)
	if result.Verdict == policy.Skipped {
		return a
	}
	a.logged = []any{
		"webhook", h.name, "verdict", string(result.Verdict), "mode", string(result.Mode), "kind", kind,
		"namespace", r.Namespace, "name", name, "owner", ownerOf(r, in),
		"graceSeconds", result.GraceSeconds, "rules", rules, "dryRun", r.DryRun,
	}
	return a
}

func ownerOf(r *request, in *policy.Input) string {
	if in.Workload.Kind != "" {
		return in.Workload.Kind + "/" + in.Workload.Name
	}
	if owner := metav1.GetControllerOfNoCopy(new(r.Object.Metadata.Typed())); owner != nil {
		return owner.Kind + "/" + owner.Name
	}
	return ""
}
