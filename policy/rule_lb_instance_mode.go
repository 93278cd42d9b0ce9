package policy

import (
	"cmp"
	"fmt"
)

var lbInstanceMode = rule{
	Rule: Rule{
		ID: "lb-instance-mode", Severity: Warning,
		Summary: "The load balancer's targets are nodes, so deleting a pod starts no deregistration, and a stated delay is not used. If no object states AWS's target type, the controller's default decides; the finding is then only information, and a stated delay is used.",
		Remedy:  "Make pods the targets: target type `ip` on AWS, `cloud.google.com/neg` on GKE. Or keep nodes and ignore this rule; the hold then has to cover only kube-proxy, unless the Service has `externalTrafficPolicy: Local`.",
	},
	onlyServed: true,
	check: func(e *evaluation) (found findings) {
		for _, r := range e.in.Routes {
			unstated := r.Targets == "" && (r.Balancer == ALB || r.Balancer == NLB) && (r.Malformed == "" || r.Field.key() != r.TargetsField.key())
			if r.Targets != NodeTargets && !unstated {
				continue
			}
			field, value := r.TargetsField, "ip"
			if r.Balancer == GKE {
				value = `{"ingress": true}`
			}
			severity, claim := Warning, "has nodes as its targets"
			if r.Targets == "" {
				severity, claim = Info, "has nodes as its targets unless its controller's default is ip"
			}
			found.add(severity, nil, field, fmt.Sprintf("the %s of %s %s, and in that instance mode its delay does not cover a pod's deletion; set %s to %s",
				r.Balancer, field.object(), claim, cmp.Or(field.key(), "targetType in a TargetGroupConfiguration"), value))
		}
		return found
	},
}
