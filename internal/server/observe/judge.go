package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/runtimes"
	"graceguard.io/graceguard/internal/spec/workload"
	"graceguard.io/graceguard/policy"
)

const (
	// kindPod stands in for the workload of a pod that has none.
	kindPod = "Pod"
	// cutOffFor is how long a pod still counts for its workload after the ReplicaSet or Job between them is removed.
	cutOffFor = 2 * mostPause
)

// subject is what a profile and events are about.
type subject struct {
	namespace string
	v1alpha1.WorkloadReference
}

func (s subject) kind() workload.Kind {
	if kind, known := (workload.Reference{Kind: s.Kind}).Target(); known {
		return kind
	}
	return workload.Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind(kindPod)}
}

func (s subject) String() string { return s.Kind + " " + s.namespace + "/" + s.Name }

// judgement is what the policy says of the running pods of one shape.
type judgement struct {
	managed, audited, unprotected, onlyReplica bool
	// measuresDelay says that dereg-delay is auto, and that the pods need a hold and have a workload to keep the samples.
	measuresDelay bool
	// countsLosses says the same of witness: always.
	countsLosses bool
	// servicePorts are the port numbers to which Services send traffic. The pod need not declare them.
	servicePorts []int32
	// workload is zero for a pod that has none. direct says that it is the pod's own controller.
	workload  v1alpha1.WorkloadReference
	direct    bool
	timelines []policy.Container
	declared  declaredDrains
	// inherited is the delay that the pods would have if nothing had been measured.
	hold, margin, buffer, inherited time.Duration
	made                            time.Time
}

func (j *judgement) subject(p *pod) subject {
	if j.workload.Kind == "" {
		return subject{p.Namespace, v1alpha1.WorkloadReference{Kind: kindPod, Name: p.Name, UID: p.UID}}
	}
	return subject{p.Namespace, j.workload}
}

func (o *observer) judge(ctx context.Context, p *pod) *judgement {
	template := p.template()
	in, owner, err := o.cluster.Input(ctx, gather.Pod(template, true))
	if err != nil {
		o.log.Error(err, "a live read failed")
	}
	// The profile's verdict compares the measured drain with the declared one, so the policy must not merge the two.
	in.Profile.Samples = 0
	result := policy.Evaluate(in)
	j := &judgement{workload: owner, direct: len(template.OwnerReferences) > 0 && template.OwnerReferences[0].UID == owner.UID, made: time.Now()}
	if j.managed = result.Verdict != policy.Skipped && p.Namespace != o.ownNamespace; !j.managed {
		return j
	}
	j.audited, j.unprotected, j.onlyReplica = result.Mode == policy.Audit, result.Unprotected, in.OnlyReplica
	j.timelines, j.declared, j.buffer = result.Containers, declaredDrains{}, result.Buffer.Duration
	j.hold, j.margin, j.inherited = annotation.RoundUp(result.Plan.Hold), result.Margin.Duration, result.Dereg.Duration
	if result.Traffic == policy.Served && owner.Kind != "" {
		j.measuresDelay, j.countsLosses, j.servicePorts = result.MeasuresDelay, result.Witness, targetPorts(in.Routes)
	}
	if result.MeasuresDelay {
		in.Profile = policy.Profile{}
		j.inherited = policy.Evaluate(in).Dereg.Duration
	}
	for _, container := range result.Containers {
		if container.Role == policy.App && container.Drain.Known && container.Drain.Source != annotation.SourceAppTimeout {
			j.declared[container.Name] = container.Drain.Duration.Seconds()
		}
	}
	return j
}

// targetPorts leaves out ports that are given by name, since the pod declares those, and ports for metrics or health checks.
func targetPorts(routes []policy.Route) (ports []int32) {
	for _, route := range routes {
		for _, port := range route.Ports {
			if port.Target.Type == intstr.Int && !runtimes.IsTelemetryPort(port.Name) {
				ports = append(ports, port.Target.IntVal)
			}
		}
	}
	return ports
}

// rejudge keeps the last survey's judgement for a pod whose ReplicaSet or Job has been removed, which cuts
// it off from its workload. With a revisionHistoryLimit of 0, every rollout does that to the pods that it ends.
func (o *observer) rejudge(ctx context.Context, p *pod) *judgement {
	now, before := o.judge(ctx, p), o.latest.Load().judgements[p.shape]
	if before != nil && before.managed && !before.direct && now.direct && time.Since(before.made) < cutOffFor {
		return before
	}
	// Two surveys are in memory while one is being made, so they share what has not changed.
	if before != nil && slices.Equal(before.timelines, now.timelines) && maps.Equal(before.declared, now.declared) {
		now.timelines, now.declared = before.timelines, before.declared
	}
	return now
}
