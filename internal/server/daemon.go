// Package server is what the commands that run in a cluster have in common: logs, health and metrics.
package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"graceguard.io/graceguard/config"
)

// Options are the settings of every daemon.
type Options struct {
	Cluster *rest.Config
	Config  config.Config
	// Version is that of this program.
	Version string
	// Namespace is the one that graceguard is installed in.
	Namespace                     string
	MetricsAddress, HealthAddress string
	Log                           logr.Logger
}

// NewLogger sends all logs, the libraries' too, to stderr as JSON.
// Past 100 lines a second with one message it keeps one in 100, so a burst of pods is not slowed by its log.
func NewLogger() (logr.Logger, error) {
	settings := zap.NewProductionConfig()
	settings.DisableCaller, settings.DisableStacktrace = true, true
	settings.EncoderConfig.EncodeTime = zapcore.ISO8601TimeEncoder
	built, err := settings.Build()
	if err != nil {
		return logr.Logger{}, err
	}
	zap.RedirectStdLog(built)
	logger := zapr.NewLogger(built)
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger, nil
}

// leastGarbage is how much the heap may always grow between two collections. A percentage of a small cluster's heap
// would be used up by a few hundred calls.
const leastGarbage = 16 << 20

// NoBudget lets the heap grow by the same percentage at any size.
const NoBudget = 1 << 40

// CollectAt sets GOGC for a large heap, unless the environment does. It sets it again after each collection.
// A heap that would outgrow the budget, in bytes, is collected sooner. Unlike under GOMEMLIMIT, one that needs
// more than the budget can still grow by a tenth, so it is never collected without a pause.
func CollectAt(percent, budget int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int(sample[0].Value.Uint64()), leastGarbage/4)
	garbage := min(live*percent/100, max(budget-live, live/10))
	debug.SetGCPercent(100 * max(garbage, leastGarbage) / live)
	runtime.AddCleanup(new(*int), func(percent int) { CollectAt(percent, budget) }, percent)
}

// NewManager returns a manager with the given options that also serves /healthz and /metrics.
func (o Options) NewManager(options manager.Options) (manager.Manager, error) {
	options.Logger = o.Log
	options.Metrics = metricsserver.Options{BindAddress: o.MetricsAddress}
	options.HealthProbeBindAddress = o.HealthAddress
	mgr, err := manager.New(o.Cluster, options)
	if err != nil {
		return nil, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}
