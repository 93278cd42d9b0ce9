package deploy_test

import (
	"strconv"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// A want has a letter for each class of namespace: strict, enforced, lenient, unlabelled.
// R: an entry that fails closed is called, so the request is refused. o: one that fails open. -: none.
const (
	enforced      = "RRoR"
	alwaysRefused = "RRRR"
	passes        = "oooo"
	loosened      = "Rooo"
	unmanaged     = "ooo-"
)

type podCase struct {
	name string
	pod  shape
	want string
}

type workloadCase struct {
	name string
	// old is nil for a create.
	old  *shape
	now  shape
	want string
}

var (
	delay    = notes{"dereg-delay": "30"}
	audited  = notes{"dereg-delay": "30", "mode": "audit"}
	explicit = notes{"dereg-delay": "30", "mode": "enforce"}
)

var podCases = []podCase{
	{"plain", shape{}, "Roo-"},
	{"annotated", shape{own: delay}, enforced},
	{"audit", shape{own: audited}, loosened},
	{"enforce", shape{own: explicit}, alwaysRefused},
	{"only the applied record", shape{own: notes{"applied": "{}"}}, "Rooo"},
	{"a misspelt key", shape{own: notes{"dereg-dealy": "30"}}, "Rooo"},
	{"a controller's", shape{own: explicit, owner: controller}, "R---"},
	{"an owner that is no controller", shape{own: delay, owner: mereOwner}, enforced},
}

// crowded has about as many keys as fit in the API server's 256 KB.
func crowded() notes {
	many := notes{"margin": "5"}
	for i := range 40000 {
		many["a/"+strconv.FormatInt(int64(i), 36)] = ""
	}
	return many
}

// everyKindCases change no template, which a Job does not allow.
var everyKindCases = []workloadCase{
	{"new and plain", nil, shape{}, unmanaged},
	{"new and annotated", nil, shape{own: delay}, enforced},
	{"new with an annotated template", nil, shape{template: delay}, enforced},
	{"new and owned", nil, shape{template: explicit, owner: controller}, passes},
	{"annotated", &shape{}, shape{own: delay}, enforced},
	{"the last annotation removed", &shape{own: delay}, shape{}, passes},
}

var templateCases = []workloadCase{
	{"grace changed", &shape{own: delay}, shape{own: delay, grace: 60}, enforced},
	{"the default grace written out", &shape{own: delay}, shape{own: delay, grace: 30}, passes},
	{"hook changed", &shape{own: delay, sleep: 5}, shape{own: delay, sleep: 6}, enforced},
	{"image changed", &shape{own: delay, sleep: 5}, shape{own: delay, sleep: 5, image: "app:2"}, passes},
	{"the template's last annotation removed", &shape{template: delay}, shape{}, passes},
}

var jobTemplateCases = []workloadCase{
	{"new with an annotated jobTemplate", nil, shape{job: delay}, enforced},
	{"the jobTemplate's value changed", &shape{job: delay}, shape{job: notes{"dereg-delay": "40"}}, enforced},
	{"the jobTemplate's audit beats the CronJob's enforce", nil, shape{own: explicit, job: audited}, loosened},
	{"the template's enforce beats the jobTemplate's audit", nil, shape{job: audited, template: explicit}, alwaysRefused},
	{"the jobTemplate's last annotation removed", &shape{job: delay}, shape{}, passes},
}

func deploymentCases() []workloadCase {
	cases := []workloadCase{
		{"new in audit", nil, shape{own: audited}, loosened},
		{"new in enforce", nil, shape{own: explicit}, alwaysRefused},
		{"the template's audit beats the workload's enforce", nil, shape{own: explicit, template: audited}, loosened},
		{"the template's enforce beats the workload's audit", nil, shape{own: audited, template: explicit}, alwaysRefused},
		{"a mode with capitals and spaces", nil, shape{own: notes{"mode": " Repair\n"}}, loosened},
		{"a bad mode gives way to the workload's", nil, shape{own: audited, template: notes{"mode": "strict"}}, loosened},
		{"a bad mode gives way to the namespace's", nil, shape{own: notes{"mode": ""}}, enforced},
		{"a misspelt key", nil, shape{own: notes{"dereg-dealy": "30"}}, passes},
		{"an owner that is no controller", nil, shape{own: delay, owner: mereOwner}, enforced},

		{"restarted", &shape{template: delay}, shape{template: notes{"dereg-delay": "30", "kubectl.kubernetes.io/restartedAt": "now"}}, passes},
		{"a container with no hook added", &shape{own: delay}, shape{own: delay, extraContainer: true}, passes},
		{"hook added", &shape{own: delay}, shape{own: delay, sleep: 5}, enforced},
		{"hook removed", &shape{own: delay, sleep: 5}, shape{own: delay}, enforced},
		{"a native sidecar's hook changed", &shape{own: delay, sidecarHook: 5}, shape{own: delay, sidecarHook: 6}, enforced},
		{"one of two annotations removed", &shape{own: notes{"margin": "1", "buffer": "1"}}, shape{own: notes{"margin": "1"}}, enforced},
		{"grace changed, unannotated", &shape{}, shape{grace: 60}, unmanaged},
		{"grace changed, owned", &shape{own: delay, owner: controller}, shape{own: delay, owner: controller, grace: 60}, passes},
		{"grace changed in audit", &shape{own: audited}, shape{own: audited, grace: 60}, loosened},
		{"orphaned", &shape{own: delay, owner: controller}, shape{own: delay}, passes},

		{"mode loosened", &shape{own: explicit}, shape{own: audited}, passes},
		{"mode loosened on the template", &shape{own: delay}, shape{own: delay, template: notes{"mode": "disabled"}}, passes},
		{"mode loosened with a new grace", &shape{own: delay}, shape{own: audited, grace: 60}, loosened},
		{"mode tightened", &shape{own: audited}, shape{own: explicit}, alwaysRefused},
		{"a loose mode removed", &shape{own: audited}, shape{own: delay}, enforced},
	}
	// The chart has its own list of the keys.
	for _, key := range annotation.Keys {
		cases = append(cases, workloadCase{key + " changed", &shape{template: notes{key: "1"}}, shape{template: notes{key: "2"}}, enforced})
	}
	return cases
}

// oddRollouts are specs that a CRD with no schema lets through. None may make an expression fail.
var oddRollouts = []string{
	`null`,
	`{"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}}`,
	`{"template": null}`,
	`{"template": "text"}`,
	`{"template": {"metadata": null, "spec": null}}`,
	`{"template": {"metadata": {"annotations": null}, "spec": {"containers": null}}}`,
	`{"template": {"metadata": {"annotations": "text"}, "spec": {"containers": "text", "terminationGracePeriodSeconds": 30.0}}}`,
	`{"template": {"metadata": {"annotations": {"other": 1}}, "spec": {"containers": [null, 1, {}, {"lifecycle": null}]}}}`,
	`{"template": {"metadata": {"annotations": {"graceguard.io/mode": false, "graceguard.io/margin": 5}}}}`,
}
