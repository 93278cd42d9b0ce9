package verify

import (
	"context"
	"fmt"
	"slices"
	"time"

	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/text"
)

const (
	pollInterval = 250 * time.Millisecond
	// slowStart is how long a new pod may take to get ready before the progress line says what is holding it up.
	slowStart = 15 * time.Second
)

// poll shows the stage and waits a moment. It reports whether the run may go on.
func (r *run) poll(ctx context.Context, stage string) bool {
	r.tell(stage)
	time.Sleep(pollInterval)
	return ctx.Err() == nil
}

func (r *run) tell(stage string) {
	tally := r.traffic.Snapshot()
	counts := fmt.Sprintf("%s, %d failed", text.Count(tally.Requests, "request"), tally.Failed)
	if !r.Load.Sends() {
		counts = "no load"
	}
	if !r.restarted.IsZero() {
		counts = fmt.Sprintf("%.0fs, %s", time.Since(r.restarted).Seconds(), counts)
	}
	r.Progress(stage, counts)
}

func (r *run) podProgress() string {
	newPods, _ := r.readiness.Seen()
	ready, obstacle := 0, ""
	for _, pod := range newPods {
		if !pod.Ready.IsZero() {
			ready++
		}
		if pod.Obstacle != "" && time.Since(pod.Created) > slowStart {
			obstacle = text.Line(fmt.Sprintf("; %s: %s", pod.Name, pod.Obstacle))
		}
	}
	return fmt.Sprintf("rolling out: %d/%d old pods gone, %d new ready%s", len(r.pods)-r.oldPodsLeft(), len(r.pods), ready, obstacle)
}

func (r *run) oldPodsLeft() int {
	return len(slices.DeleteFunc(r.old.Pods(), func(pod termination.Followed) bool { return !pod.SeenGone.IsZero() }))
}

func (r *run) whatLags() string {
	newPods, _ := r.readiness.Seen()
	for _, pod := range newPods {
		if pod.Obstacle != "" {
			return fmt.Sprintf(" while new pod %s was not ready (%s); the rollout goes on", pod.Name, pod.Obstacle)
		}
	}
	if len(newPods) == 0 {
		return " before any new pod was made; the rollout goes on, and `kubectl get events` may say what holds it"
	}
	return fmt.Sprintf(" with %s left; the rollout goes on", text.Count(r.oldPodsLeft(), "old pod"))
}
