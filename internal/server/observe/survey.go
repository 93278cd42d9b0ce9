package observe

import (
	"context"
	"maps"
	"time"

	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/drainprofile"
)

// A survey is repeated so as to take about a hundredth of the time, within these bounds.
const (
	surveyShare             = 100
	leastPause, mostPause   = 2 * time.Second, 30 * time.Second
	announcementsEachSurvey = 200
)

// survey is a judgement of all running pods, from the caches. It is repeated, because a change to a workload's
// annotations or to a namespace's label can leave a pod unprotected although the pod itself has not changed.
type survey struct {
	judgements map[shape]*judgement
	workloads  map[subject]*running
}

// running is one workload's running pods.
type running struct {
	unprotected                               int
	anyReady, audited, repaired, countsLosses bool
	// declared holds the drains that the newest pod declares.
	declared declaredDrains
	newest   int64
	// outdated says that the declared drains have changed since the profile's verdict was written.
	outdated bool
	// measurable are the pods that could have a witness, and notMeasured is why they do not, if there is a reason.
	measurable  []*pod
	notMeasured error
}

// announcement is an event on a state that lasts. It is written once, until the state ends.
type announcement struct {
	about  subject
	notice notice
}

func (o *observer) keepSurveying(ctx context.Context) {
	announced := map[announcement]bool{}
	for {
		start := time.Now()
		profiles := o.cluster.Profiles()
		latest := o.survey(ctx, profiles)
		pause := min(max(surveyShare*time.Since(start), leastPause), mostPause)
		if o.leads() {
			o.metrics.publish(latest, profiles)
			o.attachWitnesses(ctx, latest)
			announced = o.announceStates(ctx, latest, announced)
		}
		select {
		case <-ctx.Done():
			return
		case <-o.lease.won:
		case <-time.After(pause):
		}
	}
}

func (o *observer) survey(ctx context.Context, profiles []*v1alpha1.DrainProfile) *survey {
	s, previous := &survey{judgements: map[shape]*judgement{}, workloads: map[subject]*running{}}, o.latest.Load()
	for _, object := range o.podCache.GetStore().List() {
		p := object.(*pod)
		if p.stopped || p.DeletionTimestamp != nil {
			continue
		}
		if s.judgements[p.shape] == nil {
			s.judgements[p.shape] = o.rejudge(ctx, p)
		}
		if j := s.judgements[p.shape]; j.managed {
			s.add(p, j)
		}
	}
	for _, profile := range profiles {
		about := subject{profile.Namespace, profile.Spec.Workload}
		workload := s.workloads[about]
		if workload == nil || profile.Name != drainprofile.Name(about.WorkloadReference) {
			continue
		}
		stored := profile.Status.DeclaredDrainSeconds
		before := previous.workloads[about]
		workload.outdated = !ptr.Equal(stored, workload.declared.longest()) || before != nil && !maps.Equal(before.declared, workload.declared)
	}
	o.latest.Store(s)
	return s
}

func (s *survey) add(p *pod, j *judgement) {
	workload := s.workloads[j.subject(p)]
	if workload == nil {
		workload = &running{}
		s.workloads[j.subject(p)] = workload
	}
	workload.anyReady = workload.anyReady || p.ready
	workload.countsLosses = workload.countsLosses || j.countsLosses
	if j.unprotected {
		workload.unprotected++
	}
	if (j.measuresDelay || j.countsLosses) && p.running {
		workload.measurable = append(workload.measurable, p)
	}
	// Ties go to the longer drain, so that the order of the cache does not matter.
	if p.created > workload.newest || p.created == workload.newest && highest(j.declared) > highest(workload.declared) {
		workload.newest, workload.declared, workload.audited, workload.repaired = p.created, j.declared, j.audited, p.repaired
	} else if p.created == workload.newest {
		workload.repaired = workload.repaired || p.repaired
	}
}

// announceStates writes an event for each state that has just begun, and returns the states that have had theirs.
// It writes a limited number, which spreads a whole cluster's first events over several surveys.
func (o *observer) announceStates(ctx context.Context, s *survey, before map[announcement]bool) map[announcement]bool {
	announced, left := map[announcement]bool{}, announcementsEachSurvey
	for about, workload := range s.workloads {
		for n, holds := range map[notice]bool{
			unprotectedNotice:                     workload.unprotected > 0 && !workload.audited,
			auditNotice:                           workload.unprotected > 0 && workload.audited,
			repairedNotice:                        workload.repaired,
			noWitnessNotice(workload.notMeasured): workload.notMeasured != nil,
		} {
			switch key := (announcement{about, n}); {
			case holds && before[key]:
				announced[key] = true
			case holds && left > 0 && ctx.Err() == nil:
				left--
				announced[key] = o.announce(ctx, about, n)
			}
		}
	}
	return announced
}
