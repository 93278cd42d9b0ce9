package check

import (
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// LeftBehind is a pod that still takes requests, and that no rollout replaces.
type LeftBehind struct {
	Identity
	// Command finishes with it.
	Command string `json:"command"`
}

// FindLeftBehind names such pods among the subjects of a cluster. The flags say how to reach that cluster.
func FindLeftBehind(subjects []*Subject, flags []string) (pods []LeftBehind) {
	for _, s := range subjects {
		uid := s.meta.Labels[annotation.Retiring]
		if uid == "" || !s.isRunning() {
			continue
		}
		wanted := len(s.all.Targets) == 0 || s.isNamed()
		command := "kubectl delete pod -n " + manifest.Quote(s.id.namespace) + " " + manifest.Quote(s.id.name)
		if i := slices.IndexFunc(subjects, func(owner *Subject) bool {
			return owner.id.kind == workload.Deployment.Kind && string(owner.meta.UID) == uid
		}); i >= 0 {
			wanted = wanted || subjects[i].isNamed()
			command = "graceguard restart -n " + manifest.Quote(s.id.namespace) + " deployment/" + manifest.Quote(subjects[i].id.name)
		}
		if wanted {
			pods = append(pods, LeftBehind{s.identity(), strings.Join(append([]string{command}, flags...), " ")})
		}
	}
	return pods
}

func (pod LeftBehind) describe() string {
	return "graceguard restart left " + pod.title() + " behind: it still takes requests, and no rollout replaces it. Unless that run is still going, finish with: " + pod.Command
}
