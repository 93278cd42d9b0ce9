package judge

import (
	"fmt"
	"slices"
	"strings"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/command/verify/load"
	"graceguard.io/graceguard/internal/command/verify/report"
	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/internal/text"
)

// lost is how many requests the witnesses saw lost by one cause.
func (t *trial) lost(cause witness.Cause) (count int) {
	for _, p := range t.pods {
		count += p.Witness.Losses.Of(cause).Count
	}
	return count
}

// losses sums up what the witnesses counted. It is nil in a run without witnesses.
func (t *trial) losses() *report.Losses {
	if !t.Witnessed {
		return nil
	}
	outcomes := each(t.pods, func(p *pod) v1alpha1.Outcome { return v1alpha1.Outcome(p.Witness.Losses.Outcome) })
	out := &report.Losses{Outcome: string(slices.MinFunc(outcomes, v1alpha1.Outcome.Compare)), Causes: map[string]int{}}
	seen := slices.DeleteFunc(outcomes, func(o v1alpha1.Outcome) bool { return o == v1alpha1.Unknown })
	var causes []string
	for _, cause := range witness.Causes {
		if count := t.lost(cause); count > 0 {
			out.Requests, out.Causes[string(cause)] = out.Requests+count, count
			causes = append(causes, fmt.Sprint(count, " ", cause))
		}
	}
	in := fmt.Sprintf("The witnesses of %d of %s counted", len(seen), text.Count(len(t.pods), "pod"))
	switch {
	case out.Requests > 0:
		out.Summary = fmt.Sprintf("%s at least %s (%s)", in, text.Count(out.Requests, "lost request"), strings.Join(causes, ", "))
	case out.Outcome == string(witness.AtRisk):
		out.Summary = in + " no lost request, but cannot rule one out"
	case len(seen) > 0:
		out.Summary = in + " no lost request"
	default:
		out.Summary = "The witnesses could not count lost requests, because " + t.pods[0].Witness.Losses.Reason.Explain()
	}
	return out
}

func (t *trial) pinned(failures []placed) advice {
	const why = " A load balancer that works on connections, such as kube-proxy or an NLB, never moves an open one, so no hold outlasts them."
	switch p, count := t.latest(witness.Pinned); {
	case len(failures) > 0 || t.lost(witness.Reset) > 0:
		return advice{"Requests were lost on kept-alive connections that ended when their pod stopped." + why, "Leave the hold as it is for these requests. " + load.KeepAliveCure}
	case p != nil:
		return advice{
			fmt.Sprintf("In %s, requests went on for up to %s over connections that were already open.", text.Count(count, "pod"), secs(p.Witness.Delay)) + why,
			"Leave the hold as it is for these requests. `graceguard probe` tells whether the app ends such connections without a loss, and docs/runtimes.md#kept-alive-connections has the recipes.",
		}
	}
	return advice{}
}
