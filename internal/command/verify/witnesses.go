package verify

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/termination/witness"
)

const (
	// attachTimeout bounds the wait for the witnesses to start, which includes pulling their image.
	attachTimeout = 3 * time.Minute
	// A witness judges the traffic by its last three looks, which are 2 s apart. A new witness needs one look,
	// and one that is left from an earlier run needs three since the load began.
	firstLook, threeLooks = 3 * time.Second, 8 * time.Second
)

// addWitness gives the pod a witness unless one is running, and returns its name.
func (v *Verification) addWitness(ctx context.Context, pod *corev1.Pod, endpoints *rollout.Endpoints, dryRun ...string) (string, error) {
	if name, state, _ := witness.Status(pod); state == witness.Running {
		return name, nil
	}
	container, err := witness.Container(pod, v.WitnessImage, endpoints.Of(pod.UID).Ports...)
	if err == nil {
		err = witness.Add(ctx, v.Client.CoreV1(), pod, container, dryRun...)
	}
	return container.Name, err
}

// attachWitnesses returns when every pod has a witness that has seen enough of the traffic.
func (r *run) attachWitnesses(ctx context.Context) error {
	if r.WitnessImage == "" {
		return nil
	}
	r.tell("attaching the witnesses")
	began := time.Now()
	_, pods, err := r.restartablePods(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	// Without the endpoints, the pods' own ports have to do. The run notes that they could not be read.
	endpoints, _ := rollout.WatchEndpoints(ctx, r.Client, r.Workload.Namespace, pods)
	var names []string
	await := func() error {
		for i, name := range names {
			if err := witness.Await(ctx, r.Client.CoreV1(), &pods[i], name); err != nil {
				return noWitness(&pods[i], err)
			}
		}
		return nil
	}
	for i := range pods {
		name, err := r.addWitness(ctx, &pods[i], endpoints)
		if err != nil {
			return noWitness(&pods[i], err)
		}
		// An ephemeral container can never be removed. One pod goes first, so that a wrong image ends up in no other.
		if names = append(names, name); i == 0 || i == len(pods)-1 {
			if err := await(); err != nil {
				return err
			}
		}
	}
	r.tell("letting the witnesses see the traffic")
	select {
	case <-time.After(max(firstLook, threeLooks-time.Since(began))):
	case <-ctx.Done():
	}
	return await() // A witness may have started and then given up.
}

func noWitness(pod *corev1.Pod, cause error) error {
	return fmt.Errorf("no witness can run in pod %s, so nothing was restarted: %w", pod.Name, cause)
}
