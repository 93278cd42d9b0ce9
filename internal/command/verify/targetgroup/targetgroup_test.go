package targetgroup

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sim "graceguard.io/graceguard/test/targetgrouptest"
)

const podIP = "10.0.1.7"

var pod = []netip.Addr{netip.MustParseAddr(podIP)}

func open(t *testing.T, server sim.Server, arn string) (*Group, error) {
	t.Helper()
	for name, value := range server.Start(t) {
		t.Setenv(name, value)
	}
	return Open(t.Context(), arn)
}

func TestOpenReadsTheDelayThroughThrottling(t *testing.T) {
	var calls atomic.Int32
	group, err := open(t, sim.Server{
		Delay: "45",
		Targets: func() []sim.Target {
			return []sim.Target{{ID: podIP, State: "draining"}, {ID: podIP, State: "healthy"}, {ID: "i-0f76fade", State: "healthy"}}
		},
		Refuse: func(string) (refusal sim.Refusal) {
			if calls.Add(1) == 1 {
				refusal = sim.Throttled
			}
			return refusal
		},
	}, sim.ARN)
	if err != nil {
		t.Fatal(err)
	}
	if group.Delay != 45*time.Second || len(group.Periods[0].Targets) != 1 || group.Periods[0].Targets.of(pod) != Healthy {
		t.Errorf("got %s and %v", group.Delay, group.Periods[0].Targets)
	}
}

func TestOpenExplainsErrors(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	refusing := func(refused string, refusal sim.Refusal) sim.Server {
		return sim.Server{Delay: "30", Refuse: func(action string) sim.Refusal { return map[string]sim.Refusal{refused: refusal}[action] }}
	}
	for _, test := range []struct {
		server    sim.Server
		arn, want string
	}{
		{sim.Server{}, "api", "must have the form"},
		{sim.Server{}, strings.Replace(sim.ARN, "targetgroup/", "loadbalancer/app/", 1), "must have the form"},
		{sim.Server{}, sim.ARN + "0", "does not exist"},
		{sim.Server{}, sim.ARN, "has no deregistration_delay.timeout_seconds"},
		{sim.Server{Delay: "soon"}, sim.ARN, `is "soon"`},
		{refusing("DescribeTargetHealth", sim.Refusal{Status: http.StatusForbidden, Code: "AccessDenied"}), sim.ARN, "allow elasticloadbalancing:DescribeTargetHealth"},
		{refusing("DescribeTargetGroupAttributes", sim.Refusal{Status: http.StatusForbidden, Code: "ExpiredToken"}), sim.ARN, "with ExpiredToken"},
		{refusing("DescribeTargetGroupAttributes", sim.Throttled), sim.ARN, "with Throttling"},
	} {
		if _, err := open(t, test.server, test.arn); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestFollowOutlastsErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The address comes back at the end, as another pod's.
	script := []string{"healthy", "healthy", "throttled", "draining", "broken", "unhealthy.draining", "unused", "initial", "initial"}
	var step atomic.Int32
	group, err := open(t, sim.Server{
		Delay: "30",
		Refuse: func(action string) sim.Refusal {
			if action != "DescribeTargetHealth" {
				return sim.Refusal{}
			}
			if int(step.Add(1)) == len(script) {
				cancel()
			}
			return map[string]sim.Refusal{"throttled": sim.Throttled, "broken": {Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable"}}[script[step.Load()-1]]
		},
		Targets: func() []sim.Target { return []sim.Target{{ID: podIP, State: script[step.Load()-1]}} },
	}, sim.ARN)
	if err != nil {
		t.Fatal(err)
	}
	history := group.Follow(ctx, time.Millisecond)
	if history.FailedPolls != 2 || !strings.Contains(history.LastError.Error(), "ServiceUnavailable") || len(history.Periods) != 4 {
		t.Fatalf("got %+v", history)
	}
	draining, absent := history.Periods[1], history.Periods[2]
	if got, want := history.Departure(pod), (Departure{Draining: draining.First, LastListed: draining.Last, Left: absent.First}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if history.NoneHealthy(history.Periods[0].First) || !history.NoneHealthy(draining.First) {
		t.Error("the group had a healthy target at first, and none from the draining on")
	}
}
