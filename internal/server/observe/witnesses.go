package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
)

const (
	// witnessesForDelay is enough for one rollout to give the samples that dereg-delay: auto needs.
	witnessesForDelay = annotation.MinSamples
	// witnessesForLosses is how many pods of a workload get one under witness: always.
	witnessesForLosses = 20
	attachesEachSurvey = 50
	attachTimeout      = 10 * time.Second
	// retryRefusalAfter is how long a workload is left alone after one of its pods could not be given a witness.
	retryRefusalAfter = time.Minute
)

var (
	errWitnessesOff = errors.New("graceguard was installed without the chart's observe.witness.enabled")
	errAudited      = errors.New("in mode audit, only graceguard.io/witness: always lets graceguard add one")
)

// witnessed is what the cache keeps of a pod's witness.
type witnessed struct {
	// failure says why the witness cannot start, or has ended.
	failure error
	reading witness.Reading
}

// refusal is why a workload's pods cannot be given a witness.
type refusal struct {
	error
	at time.Time
}

// attacher gives witnesses to running pods of the workloads whose dereg-delay is auto or whose witness is always. It cannot wait for a
// termination to begin, because the kubelet starts no container in a terminating pod.
type attacher struct {
	// image is empty if witnesses are turned off.
	image   string
	refused map[subject]refusal
	// left is how many more pods may be tried in this survey.
	left int
}

// attachWitnesses also notes, in the survey, why a workload is not being measured.
func (o *observer) attachWitnesses(ctx context.Context, s *survey) {
	a := &o.attacher
	a.left = attachesEachSurvey
	maps.DeleteFunc(a.refused, func(_ subject, r refusal) bool { return time.Since(r.at) > retryRefusalAfter })
	for about, workload := range s.workloads {
		switch {
		case len(workload.measurable) == 0:
		case a.image == "":
			workload.notMeasured = errWitnessesOff
		case workload.countsLosses:
			workload.notMeasured = o.witnessWorkload(ctx, about, workload.measurable, witnessesForLosses, s.judgements)
		case workload.audited:
			workload.notMeasured = errAudited
		default:
			workload.notMeasured = o.witnessWorkload(ctx, about, workload.measurable, witnessesForDelay, s.judgements)
		}
	}
}

// witnessWorkload tops up a workload's witnesses. One that has failed counts too, so that a fault, such as an
// image that cannot be pulled, does not spread to every pod.
func (o *observer) witnessWorkload(ctx context.Context, about subject, pods []*pod, missing int, judgements map[shape]*judgement) (failure error) {
	a := &o.attacher
	// The newest pods go first, because a ReplicaSet that scales down removes those first.
	slices.SortFunc(pods, func(p, q *pod) int {
		return cmp.Or(cmp.Compare(q.created, p.created), strings.Compare(p.Name, q.Name))
	})
	for _, p := range pods {
		if p.witness != nil {
			missing, failure = missing-1, cmp.Or(p.witness.failure, failure)
		}
	}
	for _, p := range pods {
		if missing <= 0 || a.left == 0 || a.refused[about].error != nil {
			break
		}
		// During a rollout, older pods can be in mode audit although the newest is not.
		if j := judgements[p.shape]; p.witness == nil && (j.countsLosses || !j.audited) {
			missing, a.left = missing-1, a.left-1
			if err := o.attach(ctx, p, j.servicePorts); err != nil {
				a.refused[about] = refusal{err, time.Now()}
			}
		}
	}
	return cmp.Or(a.refused[about].error, failure)
}

// attach returns an error only if the workload's owner should hear of it. Anything else is tried again in the next survey.
func (o *observer) attach(ctx context.Context, p *pod, servicePorts []int32) error {
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	full, err := o.core.Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
	if err == nil {
		// The cache may be behind, so the pod may have a witness already, be terminating, or have been replaced.
		if _, state, _ := witness.Status(full); state != witness.Absent || full.UID != p.UID || full.DeletionTimestamp != nil {
			return nil
		}
		container, unfit := witness.Container(full, o.attacher.image, servicePorts...)
		if unfit != nil {
			return unfit
		}
		err = witness.Add(ctx, o.core, full, container)
	}
	switch {
	case err == nil:
		o.log.Info("attached a witness", "namespace", p.Namespace, "pod", p.Name)
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		// Without the pod's name, every refusal of one workload is the same event.
		return errors.New(text.Line(fmt.Sprintf("the API server refused the witness: %.600s", strings.ReplaceAll(err.Error(), p.Name, "..."))))
	case !apierrors.IsNotFound(err):
		o.log.Error(err, "could not attach a witness", "namespace", p.Namespace, "pod", p.Name)
		o.attacher.left = 0
	}
	return nil
}
