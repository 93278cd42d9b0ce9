package observe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/termination"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/policy"
)

// learner feeds a profile with terminations, and asks the real policy for the hold of the next pod.
type learner struct {
	profile   v1alpha1.DrainProfile
	inherited time.Duration
	// editTimes, if it is set, changes the times that the kubelet reports.
	editTimes func(*termination.Container)
	// unready says that the pods fail their readiness probe.
	unready  bool
	revision int
}

const margin = 5 * time.Second

func (l *learner) hold() time.Duration {
	in := policy.Input{Pod: &corev1.PodTemplateSpec{}, Origin: policy.OwnedPod, Profile: drainprofile.Policy(&l.profile)}
	in.Pod.Annotations = map[string]string{annotation.DeregDelay: "auto"}
	in.Pod.Spec.Containers = []corev1.Container{{Name: "app"}}
	in.Namespace.Annotations = map[string]string{annotation.DeregDelay: l.inherited.String()}
	return policy.Evaluate(in).Plan.Hold
}

// rollOut ends pods in a rollout of their own.
func (l *learner) rollOut(pods int, reading witness.Reading) {
	l.revision++
	l.end(pods, reading)
}

// end counts pods that lived for the current hold, and whose witnesses gave the reading.
func (l *learner) end(pods int, reading witness.Reading) {
	app := drained("app", 0)
	app.Start = time.Now()
	app.Finished = app.Start.Add(l.hold())
	if l.editTimes != nil {
		l.editTimes(&app)
	}
	samples := samplesOf(pods, app)
	for i := range samples {
		s := &samples[i]
		s.reading, s.wasReady, s.revision, s.seen = reading, !l.unready, strconv.Itoa(l.revision), time.Unix(int64(l.revision)*60, 0)
		s.measuresDelay, s.hold, s.inherited = true, l.hold(), l.inherited
	}
	count(&l.profile.Status, samples, time.Now())
	summarize(&l.profile.Status, nil)
}

func seen(kind witness.Kind, seconds float64) witness.Reading {
	return witness.Reading{Kind: kind, Delay: time.Duration(seconds * float64(time.Second)), Rate: 10}
}

func withThin(reading witness.Reading, seconds int) witness.Reading {
	reading.Thin = time.Duration(seconds) * time.Second
	return reading
}

func atRate(reading witness.Reading, rate float64) witness.Reading {
	reading.Rate = rate
	return reading
}

func TestTheHoldFollowsTheWitnesses(t *testing.T) {
	type rollout struct {
		pods    int
		reading witness.Reading
		want    string
	}
	quick, idle := seen(witness.Sample, 1), witness.Reading{Kind: witness.Nothing, Reason: witness.TooLittleTraffic}
	for name, rollouts := range map[string][]rollout{
		"it halves at each rollout, from the inherited delay on": {
			{4, quick, "35s"}, {1, quick, "20s"}, {40, quick, "12.5s"}, {1, quick, "8.75s"}, {5, seen(witness.Sample, 3), "8s"}, {5, quick, "8s"},
		},
		"it rises at once": {
			{5, quick, "20s"},
			{1, seen(witness.Sample, 1e6), "29s"}, // The pod lived for only 20s.
			{19, quick, "29s"},
			{1, quick, "17s"},
			{1, seen(witness.LowerBound, 10), "35s"},
			{30, seen(witness.LowerBound, 37), "1m19s"},
			{4, seen(witness.Sample, 40), "1m19s"},
			{1, seen(witness.Sample, 40), "45s"},
			{30, witness.Reading{Kind: witness.Nothing, Reason: witness.BehindProxy, Delay: 47 * time.Second}, "45s"},
			{20, quick, "25s"},
		},
		"a rollout that measures nothing changes nothing": {{5, quick, "20s"}, {50, seen(witness.Pinned, 8), "20s"}, {50, idle, "20s"}},
		"on a quiet night, the load balancer's requests are thin": {
			{5, withThin(quick, 14), "20s"}, {5, idle, "20s"}, {5, withThin(quick, 14), "19s"}, {50, withThin(quick, 14), "19s"},
		},
		"thin arrivals at an idle pod count too": {{5, withThin(idle, 25), "35s"}, {5, quick, "30s"}, {5, quick, "30s"}},
		"scrapes never raise it":                 {{5, withThin(quick, 36), "35s"}, {20, quick, "20s"}, {5, withThin(quick, 21), "20s"}, {5, withThin(idle, 21), "20s"}},
		"quiet pods only raise it": {
			{5, atRate(quick, 100), "20s"}, {15, atRate(quick, 49), "20s"}, {1, atRate(seen(witness.Sample, 18), 49), "23s"},
		},
		"a witness that gives no rate only raises it": {{30, atRate(quick, 0), "35s"}, {1, atRate(seen(witness.Sample, 33), 0), "38s"}},
	} {
		l := learner{inherited: 30 * time.Second}
		for i, r := range rollouts {
			if l.rollOut(r.pods, r.reading); l.hold().String() != r.want {
				t.Errorf("%s: after rollout %d the hold is %s, want %s; the profile has %v", name, i, l.hold(), r.want, l.profile.Status.Delays)
				break
			}
		}
	}
}

func TestThinArrivalsUndoAFallInTheSameRollout(t *testing.T) {
	l := learner{inherited: 30 * time.Second}
	l.rollOut(5, seen(witness.Sample, 1))
	if l.end(1, withThin(seen(witness.Sample, 1), 25)); l.hold() != 30*time.Second {
		t.Errorf("after thin arrivals at 25s the hold is %s", l.hold())
	}
}

func TestPodsWithTheOldHoldDoNotHalveTheDelayAgain(t *testing.T) {
	l := learner{inherited: 30 * time.Second, editTimes: func(c *termination.Container) { c.Hold = 35 * time.Second }}
	for range 10 {
		l.rollOut(1, seen(witness.Sample, 1))
	}
	if l.hold() != 20*time.Second {
		t.Errorf("the hold fell to %s", l.hold())
	}
}

func TestUnreadyPodsOnlyRaiseTheDelay(t *testing.T) {
	l := learner{inherited: 30 * time.Second, unready: true}
	if l.rollOut(30, seen(witness.Sample, 4)); l.hold() != 35*time.Second {
		t.Errorf("the hold fell to %s", l.hold())
	}
	if l.rollOut(1, seen(witness.Sample, 33)); l.hold() != 38*time.Second {
		t.Errorf("after requests for 33s the hold is %s", l.hold())
	}
}

func TestAnAppThatClosesItsConnectionsGraduallyDoesNotRaiseTheHold(t *testing.T) {
	l := learner{inherited: 10 * time.Second, editTimes: func(c *termination.Container) { c.Finished = c.Finished.Add(20 * time.Second) }}
	for range 10 {
		l.rollOut(5, witness.Reading{Kind: witness.Sample, Rate: 10, Delay: l.hold() + 3*time.Second, OpenOnly: true})
	}
	if l.hold() != l.inherited+margin {
		t.Errorf("after ten rollouts the hold is %s", l.hold())
	}
	if l.rollOut(5, witness.Reading{Kind: witness.Sample, Rate: 10, Delay: 6 * time.Second, OpenOnly: true}); l.hold() != 6*time.Second+margin {
		t.Errorf("after requests on open connections that stopped at 6s, the hold is %s", l.hold())
	}
}

func TestWrongKubeletTimesDoNotCutASampleDown(t *testing.T) {
	for name, edit := range map[string]func(*termination.Container){
		"the start was not seen":     func(c *termination.Container) { c.Start = time.Time{} },
		"the end was not seen":       func(c *termination.Container) { c.Finished = time.Time{} },
		"the node's clock is behind": func(c *termination.Container) { c.Finished = c.Finished.Add(-30 * time.Second) },
	} {
		l := learner{inherited: 30 * time.Second, editTimes: edit}
		if l.end(5, seen(witness.Sample, 20)); l.hold() != 20*time.Second+margin {
			t.Errorf("%s: the hold is %s after five samples of 20s", name, l.hold())
		}
	}
}

func TestNoReadingShortensTheHoldBelowWhatWasSeenOrLengthensItWithoutBound(t *testing.T) {
	ceiling := annotation.MaxLearnedDelay
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := learner{inherited: time.Duration(random.IntN(3)) * 15 * time.Second}
		// stillCounts has each time that was seen, and the number of samples that have come since.
		type sighting struct {
			delay time.Duration
			age   int
		}
		var stillCounts []sighting
		// highest is the longest hold during the rollout, to which thin arrivals may bring it back.
		var atRollout, highest time.Duration
		for step := range 150 {
			before := l.hold()
			if step == 0 || random.IntN(8) == 0 {
				l.revision, atRollout, highest = l.revision+1, before, 0
			}
			highest = max(highest, before)
			kinds := []witness.Kind{witness.Sample, witness.Sample, witness.Sample, witness.Pinned, witness.Nothing, witness.LowerBound}
			reading := witness.Reading{Kind: kinds[random.IntN(len(kinds)-int(seed%2))], Delay: time.Duration(random.Int64N(int64(before))) >> (seed % 5), Rate: 10}
			if l.unready = random.IntN(10) == 0; random.IntN(30) == 0 {
				reading.Thin = time.Duration(random.Int64N(int64(before)))
			}
			if forged := random.IntN(40); forged < 2 {
				reading.Delay = time.Duration(forged) * 1000 * time.Hour
			}
			l.end(1, reading)
			after := l.hold()
			fail := func(problem string) {
				t.Fatalf("seed %d, step %d: %+v took the hold from %s to %s, %s", seed, step, reading, before, after, problem)
			}

			if reading.Kind == witness.Sample && !l.unready {
				for i := range stillCounts {
					stillCounts[i].age++
				}
				stillCounts = slices.DeleteFunc(stillCounts, func(s sighting) bool { return s.age >= delayWindow })
			}
			if reading.Kind == witness.Sample || reading.Kind == witness.LowerBound {
				stillCounts = append(stillCounts, sighting{delay: min(reading.Delay, before, ceiling)})
			} else if after < before || after > highest {
				fail("although it says nothing of the delay")
			}
			for _, s := range stillCounts {
				if after < s.delay+margin {
					fail(fmt.Sprint("although requests were seen at ", s.delay))
				}
			}
			if (reading.Kind == witness.LowerBound || l.unready) && after < before {
				fail("although connections were refused, or the pod was not ready")
			}
			if after < min(before, reading.Thin+margin) {
				fail("which is below the thin arrivals")
			}
			if after-margin < (atRollout-margin)/2-time.Millisecond {
				fail(fmt.Sprint("although this rollout began at ", atRollout))
			}
			if most := max(lowerBoundFactor*(before+termination.Tick+witnessLinger), l.inherited); after > max(min(most, ceiling)+margin, highest) {
				fail("which is too far")
			}
			if len(l.profile.Status.Delays) > 3*delayWindow {
				fail("and the profile grew too long")
			}
		}
	}
}
