package serve

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

const lameDuckTime = time.Second

// lameDuck has the API server close its own connections before the webhook stops. They outlive the pod's endpoint,
// and a review that is sent just as the webhook closes one is lost: the API server does not retry.
type lameDuck struct {
	ctrlwebhook.Server
	mux      *http.ServeMux
	stopping atomic.Bool
}

// Register goes straight to the mux, past the server's own metrics, which count a denial as a 200 and have coarse buckets.
func (d *lameDuck) Register(path string, hook http.Handler) {
	d.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		if d.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		hook.ServeHTTP(w, r)
	})
}

// outlasting returns a context that ends lameDuckTime after ctx.
func (d *lameDuck) outlasting(ctx context.Context) context.Context {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		d.stopping.Store(true)
		time.AfterFunc(lameDuckTime, cancel)
	})
	return longer
}
