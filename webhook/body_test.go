package webhook

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"graceguard.io/graceguard/api/v1alpha1"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/policy"
)

func TestLargeBodiesShareABudget(t *testing.T) {
	for size, want := range map[int]int{100 << 10: 10, 5 << 20: 2} {
		bodies, held := newBodyReader(), 0
		var holdOneMore func()
		holdOneMore = func() {
			request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size)))
			refused := bodies.with(httptest.NewRecorder(), request, func([]byte, func()) {
				held++
				holdOneMore()
			})
			if refused != nil && refused.reason != reasonBusy {
				t.Error(refused)
			}
		}
		if holdOneMore(); held != want {
			t.Errorf("%d bodies of %d bytes were held at once, want %d", held, size, want)
		}
	}
}

// waiting is a cluster whose look-ups take until the given function returns.
type waiting struct {
	surroundings
	until func(context.Context)
}

func (w waiting) Input(ctx context.Context, subject gather.Subject) (policy.Input, v1alpha1.WorkloadReference, error) {
	w.until(ctx)
	return w.surroundings.Input(ctx, subject)
}

// Here each review starts the next from within its look-up.
func TestLargeReviewsThatWaitOnTheNetworkHoldUpNoOthers(t *testing.T) {
	const want = 5
	h, held, large := surroundings{}.handler(mutating), 0, append(bytes.Repeat([]byte(" "), largeBudget), captured...)
	h.cluster = waiting{until: func(context.Context) {
		if held++; held < want {
			answerTo(t, h, large)
		}
	}}
	if answerTo(t, h, large); held != want {
		t.Errorf("%d reviews waited at once, want %d", held, want)
	}
}

// An update needs two look-ups, one for each version. The clock is simulated.
func TestTheReadsOfOneAdmissionShareOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workload = `{"spec": {"template": {"spec": {"containers": [{"name": "a"}]}}}}`
		h, lookUps, start := surroundings{}.handler(validating), 0, time.Now()
		h.cluster = waiting{until: func(ctx context.Context) {
			lookUps++
			<-ctx.Done()
		}}
		answerTo(t, h, []byte(`{"apiVersion": "admission.k8s.io/v1", "request": {"uid": "u", "operation": "UPDATE",
			"kind": {"group": "apps", "version": "v1", "kind": "Deployment"}, "oldObject": `+workload+`, "object": `+workload+`}}`))
		if took := time.Since(start); lookUps != 2 || took != 1200*time.Millisecond {
			t.Errorf("%d look-ups took %v", lookUps, took)
		}
	})
}
