package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/command/verify/judge"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/command/verify/targetgroup"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/text"
)

const (
	// workloadInterval is how often the workload's status is read while old pods remain.
	workloadInterval = 2 * time.Second
	// longestCooldown ends the wait for failures to stop.
	longestCooldown = 2 * time.Minute
)

// run is the state of one call of Run.
type run struct {
	*Verification
	traffic      *load.Run
	restarted    time.Time
	usualLatency time.Duration

	pods      []corev1.Pod
	old       *termination.Follower
	readiness *rollout.Readiness
	endpoints *rollout.Endpoints
	// targets is nil without a target group. It delivers when the watches end.
	targets chan targetgroup.History
}

// Run sends the load, restarts the workload and follows it. An error means that there was no restart:
// from the restart on there is always a report, of as much as was seen before ctx or the time ran out.
func (v *Verification) Run(ctx context.Context) (*report.Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, v.Timeout, fmt.Errorf("the --timeout of %s %w", v.Timeout, errRanOut))
	defer cancel()
	r := &run{Verification: v, traffic: v.Load.Start(ctx)}

	stamp, err := r.begin(ctx)
	if ctx.Err() != nil && err != nil {
		return nil, fmt.Errorf("%s before the restart", whyEnded(ctx))
	} else if err != nil {
		return nil, err
	}
	unfinished := r.follow(ctx, stamp)
	ended := time.Now()
	r.tell("finishing")
	if !r.traffic.Stop(ctx) && unfinished == "" {
		unfinished = whyEnded(ctx) + " with requests in flight"
	}
	cancel()
	return judge.Judge(r.evidence(context.WithoutCancel(ctx), ended, unfinished)), nil
}

func (r *run) begin(ctx context.Context) (stamp string, err error) {
	if err := r.warmUp(ctx); err != nil {
		return "", err
	}
	if err := r.attachWitnesses(ctx); err != nil {
		return "", err
	}
	// The question and the warm-up took time, so the pods are read anew.
	var state rollout.State
	if state, r.pods, err = r.restartablePods(ctx); err != nil {
		return "", err
	}
	if err := cmp.Or(r.watch(ctx, state), ctx.Err(), r.checkBaseline()); err != nil {
		return "", err
	}
	// Once the patch is sent, its answer is needed to know whether there was a restart.
	patching, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCallTimeout)
	defer cancel()
	r.traffic.EndWarmUp()
	r.restarted, r.usualLatency = time.Now(), r.traffic.Snapshot().Max
	return r.Workload.Restart(patching, r.Client)
}

// warmUp waits for every request that was sent in the warm-up time, so that one pod which hangs is found too.
func (r *run) warmUp(ctx context.Context) error {
	enough := time.Now().Add(r.Warmup)
	for r.Load.Sends() && r.poll(ctx, "checking that requests succeed") {
		if tally := r.traffic.Snapshot(); tally.EndedUpTo.After(enough) || tally.Failed > 0 && time.Now().After(enough) {
			return r.checkBaseline()
		}
	}
	return ctx.Err()
}

func (r *run) checkBaseline() error {
	if !r.Load.Sends() {
		return nil
	}
	record := r.traffic.Snapshot()
	if record.Failed > 0 {
		return fmt.Errorf("requests already fail, so nothing was restarted: %d of %d to %s (%s)",
			record.Failed, record.Requests, text.Line(r.Load.URL), judge.Errors(record.Failures))
	}
	// A load balancer may send redirects and 4xx itself, and then no pod would be tested.
	if lowest := slices.Min(slices.Collect(maps.Keys(record.Answers))); lowest >= http.StatusMultipleChoices && lowest != http.StatusNotModified {
		return fmt.Errorf("no request succeeds, so nothing was restarted: %s answers HTTP %d, and redirects are not followed; "+
			"choose a URL and headers that the pods accept", text.Line(r.Load.URL), lowest)
	}
	return nil
}

// follow waits until the old pods are gone and the new ones available. It returns why not, if it gives up.
func (r *run) follow(ctx context.Context, stamp string) (unfinished string) {
	var lastRead time.Time
	for r.poll(ctx, r.podProgress()) {
		oldGone := r.oldPodsLeft() == 0
		if !oldGone && time.Since(lastRead) < workloadInterval {
			continue
		}
		lastRead = time.Now()
		switch state, err := r.Workload.Get(ctx, r.Client); {
		case apierrors.IsNotFound(err):
			return "the workload was deleted"
		case err != nil: // The API server may be back for the next poll.
		case state.Stamp != stamp:
			return "something else restarted the workload or undid the restart, as a GitOps controller may"
		case state.Stalled:
			return "the rollout passed its progress deadline" + r.whatLags()
		case oldGone && state.Settled():
			return r.coolDown(ctx)
		}
	}
	return whyEnded(ctx) + r.whatLags()
}

// coolDown goes on while requests still fail: the last failure tells how far the load balancer lags.
func (r *run) coolDown(ctx context.Context) (unfinished string) {
	for began := time.Now(); r.Load.Sends() && time.Since(began) < r.Cooldown+longestCooldown; {
		if min(time.Since(began), time.Since(r.traffic.Snapshot().LastFailure)) >= r.Cooldown {
			break
		}
		if !r.poll(ctx, "cooling down") {
			return whyEnded(ctx) + " during the cooldown"
		}
	}
	return ""
}

var errRanOut = errors.New("ran out")

func whyEnded(ctx context.Context) string {
	if cause := context.Cause(ctx); errors.Is(cause, errRanOut) {
		return cause.Error()
	}
	return "interrupted"
}
