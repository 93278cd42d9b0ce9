// Package restart replaces the pods of a Deployment that lack their hook, without losing a request.
//
// A running pod can't be given a hook. So this package does from outside what the hook would do: it takes the pod from
// its ReplicaSet, waits for the replacement, takes the pod out of its Services, and deletes it once the hold has passed.
//
// A Lease keeps a second run away. All other state is in the pod's labels, so any run can finish what another began,
// and each write is made only to the version of the pod that was just checked.
package restart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"graceguard.io/graceguard/config"
	"graceguard.io/graceguard/internal/command/rollout"
	"graceguard.io/graceguard/internal/gather"
	"graceguard.io/graceguard/internal/spec/annotation"
	"graceguard.io/graceguard/internal/spec/workload"
)

// Options says where and how to restart.
type Options struct {
	Cluster   *rest.Config
	Client    kubernetes.Interface
	Config    config.Config
	Namespace string
	// Timeout is how long each replacement may take to become available.
	Timeout time.Duration
	// AcceptUnchecked goes on in spite of what could not be checked, though never in spite of a known loss.
	AcceptUnchecked bool
	// Flags are repeated in the command that finishes an interrupted run. They are quoted for a shell.
	Flags []string
	// Progress is told of each step before it is taken. Several workloads may call it at once.
	Progress func(step string)
}

// Report is the plan for one workload, and after a run what was done. Its JSON fields never change.
type Report struct {
	Kind        string  `json:"kind"`
	Namespace   string  `json:"namespace"`
	Name        string  `json:"name"`
	HoldSeconds float64 `json:"holdSeconds"`
	Pods        []Pod   `json:"pods"`
	// Unchecked lists what may cost requests, but could not be checked.
	Unchecked []string `json:"unchecked,omitempty"`
	// Problem says why pods are left, and what to do.
	Problem string `json:"problem,omitempty"`
}

// Pod is a pod to replace.
type Pod struct {
	Name  string `json:"name"`
	State State  `json:"state"`

	object *corev1.Pod
}

// State is how far a pod has come.
type State string

// The states. An Orphaned pod runs on outside its ReplicaSet until a run finishes with it.
const (
	Planned  State = "planned"
	Orphaned State = "orphaned"
	Replaced State = "replaced"
)

// Count says how many pods are in a state.
func (r Report) Count(state State) int {
	return len(slices.DeleteFunc(slices.Clone(r.Pods), func(pod Pod) bool { return pod.State != state }))
}

// Title names the workload.
func (r Report) Title() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// restart is the work on one Deployment.
type restart struct {
	*Survey
	Report
	deployment *appsv1.Deployment
	lease      *lease
	hold       time.Duration
	// injected is the least that any old pod gets, going by what the webhook gives a new one.
	injected stop
}

// Survey is one reading of what surrounds a namespace's pods. It is for one goroutine.
type Survey struct {
	options Options
	live    *gather.Live
	// network is nil until it is needed.
	network *network
}

// NewSurvey makes no request.
func NewSurvey(options Options) (*Survey, error) {
	live, err := gather.NewLive(options.Cluster, options.Config)
	return &Survey{options: options, live: live}, err
}

// Notes has a sentence for each source of numbers that could not be read.
func (s *Survey) Notes() []string { return s.live.Notes }

func (s *Survey) pods() corev1client.PodInterface {
	return s.options.Client.CoreV1().Pods(s.options.Namespace)
}

// Plan finds the pods of a Deployment that are to be replaced, and changes nothing. An error says why it can't be done safely.
func (s *Survey) Plan(ctx context.Context, name string) (Report, error) {
	r := s.newRestart(name)
	err := r.plan(ctx)
	return r.report(err), err
}

func (s *Survey) newRestart(name string) *restart {
	return &restart{Survey: s, Report: Report{Kind: workload.Deployment.Kind, Namespace: s.options.Namespace, Name: name, Pods: []Pod{}}}
}

func (r *restart) report(err error) Report {
	if err != nil {
		r.Problem = err.Error()
	}
	return r.Report
}

func (r *restart) workload() rollout.Ref {
	return rollout.Ref{Kind: workload.Deployment, Namespace: r.options.Namespace, Name: r.Name}
}

// command is the one that finishes an interrupted run.
func (r *restart) command(flags ...string) string {
	return strings.Join(append([]string{"graceguard restart -n", r.options.Namespace, "deployment/" + r.Name}, flags...), " ")
}

// readDeployment makes sure that the name still stands for the same object.
func (r *restart) readDeployment(ctx context.Context) error {
	now, err := r.options.Client.AppsV1().Deployments(r.options.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("cannot read it: %w", err)
	}
	if r.deployment != nil && r.deployment.UID != now.UID {
		return errors.New("it was deleted and created again")
	}
	r.deployment = now
	return nil
}

func (r *restart) ownedPods(ctx context.Context) (state rollout.State, pods []corev1.Pod, err error) {
	if state, err = r.workload().Get(ctx, r.options.Client); err == nil {
		pods, err = r.workload().Pods(ctx, r.options.Client, state)
	}
	return state, pods, err
}

func (r *restart) plan(ctx context.Context) error {
	if err := r.readDeployment(ctx); err != nil {
		return err
	}
	orphans, err := r.pods().List(ctx, metav1.ListOptions{LabelSelector: annotation.Retiring + "=" + string(r.deployment.UID)})
	if err != nil {
		return err
	}
	_, owned, err := r.ownedPods(ctx)
	if err != nil {
		return err
	}
	for i := range orphans.Items {
		if pod := &orphans.Items[i]; pod.DeletionTimestamp == nil {
			r.Pods = append(r.Pods, Pod{pod.Name, Orphaned, pod})
		}
	}
	r.raiseHold(r.judge(ctx, r.nextPod()).Plan.Hold)
	for i := range owned {
		if pod := &owned[i]; lacksProtection(r.judge(ctx, pod)) {
			r.Pods = append(r.Pods, Pod{pod.Name, Planned, pod})
		} else if len(orphans.Items) > 0 {
			// An earlier run's pod is finished with before any dry run, so its replacement stands in for one.
			r.learnFrom(ctx, pod)
		}
	}
	// An earlier run's pods come first in any case, since they may be the very obstacle that a check would find.
	if len(r.Pods) == 0 || r.Pods[0].State == Orphaned {
		return nil
	}
	return r.refuseUnsafe(ctx)
}

// nextPod is a pod as the Deployment's ReplicaSet would create it.
func (r *restart) nextPod() *corev1.Pod {
	template := r.deployment.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.GenerateName = r.options.Namespace, r.Name+"-"
	return pod
}
