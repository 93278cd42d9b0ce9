package restart

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

const (
	renewInterval = time.Second
	// leaseSeconds of silence show that a run has crashed. They are timed by the run that waits, so no two clocks must agree.
	leaseSeconds = 10
)

var (
	errBusy      = errors.New("another run of graceguard restart is working on it; let that one finish")
	errLeaseLost = errors.New("another run of graceguard restart has taken over")
)

// lease is the right to work on one Deployment. A run that was only stalled may lose it, so it is renewed before each write.
type lease struct {
	client       coordinationclient.LeaseInterface
	name, holder string
}

// lock takes the Deployment's Lease, and keeps it until release is called.
func (r *restart) lock(ctx context.Context) (release func(), err error) {
	l := &lease{r.options.Client.CoordinationV1().Leases(r.Namespace), "graceguard-restart-" + string(r.deployment.UID), string(uuid.NewUUID())}
	mine := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: l.name, OwnerReferences: []metav1.OwnerReference{r.asOwner()}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseSeconds))},
	}
	if _, err = l.client.Create(ctx, mine, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		r.say("Another run has worked on %s. Waiting up to %ds to see whether it still does.", r.Title(), leaseSeconds)
		err = l.takeOver(ctx, mine)
	}
	if errors.Is(err, errBusy) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("cannot take the Lease that keeps other runs away: %w", err)
	}
	r.lease = l
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	go wait.UntilWithContext(renewing, func(ctx context.Context) { _, _ = l.renew(ctx) }, renewInterval)
	return func() {
		stop()
		l.release(ctx)
	}, nil
}

// takeOver replaces a Lease that nobody renews.
func (l *lease) takeOver(ctx context.Context, mine *coordinationv1.Lease) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, leaseSeconds*time.Second, true, func(context.Context) (bool, error) {
		// A request that outlasts the wait must not pass for silence, so it runs under the outer context.
		theirs, err := l.client.Get(ctx, l.name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if mine.ResourceVersion == "" {
			mine.ResourceVersion = theirs.ResourceVersion
		}
		return mine.ResourceVersion != theirs.ResourceVersion, nil
	})
	if wait.Interrupted(err) {
		_, err = l.client.Update(ctx, mine, metav1.UpdateOptions{})
	} else if err == nil {
		return errBusy
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errBusy
	}
	return err
}

func (l *lease) renew(ctx context.Context) (*coordinationv1.Lease, error) {
	patch := fmt.Appendf(nil, `[{"op": "test", "path": "/spec/holderIdentity", "value": %q}, {"op": "add", "path": "/spec/renewTime", "value": %q}]`,
		l.holder, time.Now().UTC().Format(metav1.RFC3339Micro))
	renewed, err := l.client.Patch(ctx, l.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	if apierrors.IsInvalid(err) || apierrors.IsNotFound(err) {
		return nil, errLeaseLost
	}
	return renewed, err
}

// release spares the next run its wait. If it fails, the Lease runs out.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	if mine, err := l.renew(ctx); err == nil {
		_ = l.client.Delete(ctx, l.name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(mine.UID))})
	}
}
