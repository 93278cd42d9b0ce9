package observe

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather/shutdownpolicy"
)

const (
	policyStatusEvery = 2 * time.Second
	// policyStatusRetry keeps a lasting failure, such as a missing right, from flooding the log and the API server.
	policyStatusRetry = 30 * time.Second
)

// keepPolicyStatuses writes whether each ShutdownPolicy is active, until ctx ends.
// It compares on a timer, because a policy expires without any event. Only a difference costs a request.
func (o *observer) keepPolicyStatuses(ctx context.Context) {
	var retryAt time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !o.leads() || time.Now().Before(retryAt) {
			return
		}
		for name, status := range o.cluster.Policies().OutdatedStatuses(time.Now()) {
			if err := writePolicyStatus(ctx, o.api, name, status); client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
				o.log.Error(err, "can't write the status of a ShutdownPolicy", "name", name)
				retryAt = time.Now().Add(policyStatusRetry)
			}
		}
	}, policyStatusEvery)
}

func writePolicyStatus(ctx context.Context, api dynamic.Interface, name string, status v1alpha1.ShutdownPolicyStatus) error {
	value, err := json.Marshal(status)
	if err == nil {
		patch := `[{"op": "add", "path": "/status", "value": ` + string(value) + `}]`
		_, err = api.Resource(shutdownpolicy.Resource).Patch(ctx, name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{}, "status")
	}
	return err
}
