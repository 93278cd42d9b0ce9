//go:build e2e && bench

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"graceguard.io/graceguard/internal/termination/witness"
)

// ending is one way for a pod to end under load.
type ending struct {
	service  string
	protocol protocol
	proxy    proxy
	clients  clients
	// takes is how long each request takes.
	takes time.Duration
	// hold is the pod's preStop sleep in seconds, and shutdown is the service's SHUTDOWN.
	hold     int64
	shutdown string
	// cause is how the ending is meant to lose requests, if it is.
	cause witness.Cause
}

func (e ending) String() string {
	return fmt.Sprintf("%s,%s,%s,%s,%s,hold-%d,%s", e.service, e.protocol, e.proxy, e.clients, e.takes, e.hold, e.shutdown)
}

func endings() (all []ending) {
	// The long hold outlasts each proxy's delay on a busy node, and the slow requests outlast the hold.
	const long, slow, brief = 8, 10 * time.Second, 300 * time.Millisecond
	for _, service := range []string{"go", "node", "nginx", "python", "spring"} {
		all = append(all,
			ending{service, plain, kubeProxy, fresh, slow, long, "close", ""},
			ending{service, plain, kubeProxy, fresh, 0, long, "exit", ""},
			ending{service, plain, kubeProxy, kept, brief, 2, "drain", ""},
			ending{service, plain, kubeProxy, racing, 0, 2, "drain", ""},
			ending{service, plain, haproxy, kept, 0, long, "close", ""},
			ending{service, plain, haproxy, fresh, brief, long, "drain", ""},
			ending{service, plain, traefikProxy, fresh, brief, long, "close", ""},

			ending{service, plain, haproxy, fresh, 0, 1, "close", witness.Refused},
			ending{service, plain, haproxy, kept, 0, 0, "close", witness.Refused},
			ending{service, plain, traefikProxy, fresh, 0, 0, "exit", witness.Refused},
			ending{service, plain, kubeProxy, kept, time.Second, 2, "exit", witness.Cut},
			ending{service, plain, kubeProxy, racing, 0, 2, "close", witness.Reset},
			ending{service, plain, kubeProxy, blind, 0, 2, "close", witness.Reset})
		if service != "nginx" { // Its slow answer takes a second, whatever is asked.
			all = append(all,
				ending{service, plain, kubeProxy, fresh, slow, long, "exit", witness.Cut},
				ending{service, plain, haproxy, fresh, slow, long, "exit", witness.Cut})
		}
		if service != "spring" {
			all = append(all,
				ending{service, secured, kubeProxy, fresh, slow, long, "close", ""},
				ending{service, secured, kubeProxy, fresh, 0, long, "close", ""},
				ending{service, secured, kubeProxy, leaving, 0, 4, "close", ""},
				ending{service, secured, kubeProxy, kept, 0, 2, "drain", ""},

				ending{service, secured, kubeProxy, kept, time.Second, 2, "exit", witness.Cut},
				ending{service, secured, kubeProxy, blind, 0, 2, "close", witness.Reset})
		}
	}
	for _, e := range []ending{{service: "go", protocol: http2}, {service: "grpc", protocol: grpc}} {
		all = append(all,
			ending{e.service, e.protocol, kubeProxy, fresh, slow, long, "drain", ""},
			ending{e.service, e.protocol, kubeProxy, kept, 0, 2, "drain", ""},
			ending{e.service, e.protocol, kubeProxy, kept, brief, 2, "drain", ""},
			ending{e.service, e.protocol, kubeProxy, leaving, 0, 4, "drain", ""},
			ending{e.service, e.protocol, kubeProxy, leaving, 0, 4, "exit", ""},

			ending{e.service, e.protocol, kubeProxy, fresh, slow, long, "exit", witness.Cut},
			ending{e.service, e.protocol, kubeProxy, kept, brief, 2, "exit", witness.Cut},
			ending{e.service, e.protocol, kubeProxy, kept, 2 * time.Second, 2, "exit", witness.Cut},
			ending{e.service, e.protocol, kubeProxy, fresh, brief, 0, "exit", witness.Cut})
	}
	// Mixed, the services that are slow to start don't all start at once.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// proof is what one termination lost, by its clients' account and by its witness's.
type proof struct {
	ending
	failed  int
	refused bool
	losses  witness.Losses
}

// found says that the witness named the cause. An ending that was meant to be clean can lose requests on a slow node,
// and there the client knows only whether it was refused.
func (p proof) found() bool {
	switch {
	case p.cause != "":
		return p.losses.Of(p.cause).Seen
	case p.refused:
		return p.losses.Refused.Seen
	}
	return p.losses.Cut.Seen || p.losses.Reset.Seen
}

// TestLosses holds the witness's count against clients that never retry, and prints the table of docs/witness.md.
func TestLosses(t *testing.T) {
	site := newLossSite(t)
	var mutex sync.Mutex
	var proofs []proof
	t.Run("of", func(t *testing.T) {
		for i, e := range endings() {
			t.Run(e.String(), func(t *testing.T) {
				t.Parallel()
				pod := site.start(t, fmt.Sprintf("pod-%d", i), e)
				ctx, stop := context.WithCancel(t.Context())
				load := startLoad(ctx, e, site.route(t, pod, e))
				time.Sleep(4500 * time.Millisecond) // The witness needs two looks to learn the traffic.
				ended := site.terminate(t, pod, load.deleted)
				stop()
				p := proof{ending: e, failed: load.wait(t), losses: witness.Read(ended).Losses}
				p.refused = p.failed > 0 && (e.proxy != kubeProxy || errors.Is(*load.firstError.Load(), syscall.ECONNREFUSED))
				t.Logf("%d failed, %s %s", p.failed, p.losses.Outcome, strings.TrimSpace(ended.Status.EphemeralContainerStatuses[0].State.Terminated.Message))
				if p.losses.Count() > p.failed {
					t.Errorf("the witness counted %d, which is above the truth", p.losses.Count())
				}
				mutex.Lock()
				defer mutex.Unlock()
				proofs = append(proofs, p)
			})
		}
	})
	reportProofs(t, proofs)
}

func reportProofs(t *testing.T, proofs []proof) {
	type row struct{ clean, falseLost, falseRisk, lossy, lost, found, counted, failed int }
	rows, one := map[protocol]*row{}, map[bool]int{true: 1}
	const total = "total"
	for _, p := range proofs {
		for _, name := range []protocol{p.protocol, total} {
			r := cmp.Or(rows[name], &row{})
			rows[name] = r
			lost, atRisk := one[p.losses.Outcome == witness.Lost], one[p.losses.Outcome == witness.AtRisk]
			if p.failed == 0 {
				r.clean, r.falseLost, r.falseRisk = r.clean+1, r.falseLost+lost, r.falseRisk+atRisk
				continue
			}
			r.lossy, r.lost, r.found = r.lossy+1, r.lost+lost, r.found+one[p.found()]
			r.counted, r.failed = r.counted+p.losses.Count(), r.failed+p.failed
		}
	}
	table := "\n| Protocol | Lost nothing | `lost` | `at-risk` | Lost requests | `lost` | `lost` or `at-risk`, with the right cause | Requests counted |\n"
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		r := rows[name]
		table += fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %d | %d of %d |\n", name, r.clean, r.falseLost, r.falseRisk, r.lossy, r.lost, r.found, r.counted, r.failed)
	}
	t.Log(table)
	if r := rows[total]; r == nil || r.found*100 < r.lossy*95 {
		t.Error("want the cause of at least 95% of the terminations that lost requests")
	}
	if r := rows[plain]; r != nil && r.lost*100 < r.lossy*90 {
		t.Error("want lost for at least 90% of the terminations that lost requests in plain HTTP")
	}
}
