package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ours turns "dereg-delay=30; drain-p99=12s" into annotations.
func ours(text string) map[string]string {
	annotations := map[string]string{}
	for pair := range strings.SplitSeq(text, ";") {
		if key, value, found := strings.Cut(strings.TrimSpace(pair), "="); found {
			annotations["graceguard.io/"+key] = value
		}
	}
	return annotations
}

// usual gives a preStop of 35 and a grace of 53.
const usual = "dereg-delay=30; drain-p99=12s"

func template(annotations string, grace int64, containers ...corev1.Container) Input {
	pod := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: &grace}}
	pod.Annotations = ours(annotations)
	for _, c := range containers {
		if c.RestartPolicy != nil {
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
		} else {
			pod.Spec.Containers = append(pod.Spec.Containers, c)
		}
	}
	if len(containers) == 0 {
		pod.Spec.Containers = []corev1.Container{bare("app")}
	}
	return Input{Pod: pod, Workload: Object{Kind: "Deployment", Name: "api"}, Namespace: Object{Name: "shop"}}
}

func (in Input) from(origin Origin) Input {
	in.Origin = origin
	return in
}

func (in Input) within(label, annotations string) Input {
	in.Namespace.Annotations = ours(annotations)
	if label != "" {
		in.Namespace.Labels = ours("mode=" + label)
	}
	return in
}

func (in Input) ownedBy(kind, annotations string) Input {
	in.Workload.Kind, in.Workload.Annotations = kind, ours(annotations)
	return in
}

func (in Input) after(previous Input) Input {
	in.Previous = &previous
	return in
}

func bare(name string) corev1.Container { return corev1.Container{Name: name} }

func hooked(name string, handler corev1.LifecycleHandler) corev1.Container {
	return corev1.Container{Name: name, Lifecycle: &corev1.Lifecycle{PreStop: &handler}}
}

func sleeping(name string, seconds int64) corev1.Container {
	return hooked(name, corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}})
}

func scripted(name, script string) corev1.Container {
	return hooked(name, corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", script}}})
}

func native(c corev1.Container) corev1.Container {
	c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	return c
}

// outcome writes a result as "injected 53 app=35 web=0..40 job=? !error-rule ~warning-rule", with the core rules only.
// A dash follows a container whose sleep is removed.
func outcome(result Result) string {
	words := []string{string(result.Verdict), fmt.Sprint(result.GraceSeconds)}
	number := func(v Value) string {
		if !v.Known {
			return "?"
		}
		return fmt.Sprint(v.Duration.Seconds())
	}
	for _, c := range result.Containers {
		words = append(words, c.Name+"="+strings.Join(slices.Compact([]string{number(c.Hold), number(c.Total)}), "..")+map[bool]string{true: "-"}[c.RemoveSleep])
	}
	for _, f := range result.Findings {
		if f.Severity != Info && slices.ContainsFunc(rules[:slices.Index(rules, &lbMalformed)], func(r *rule) bool { return r.ID == f.Rule }) {
			words = append(words, map[Severity]string{Error: "!", Warning: "~"}[f.Severity]+f.Rule)
		}
	}
	return strings.Join(words, " ")
}

type cases map[string]struct {
	in   Input
	want string
}

func (cs cases) run(t *testing.T) {
	t.Helper()
	for name, c := range cs {
		if got := outcome(Evaluate(c.in)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// listening declares ports, each as "8080" or "name=8080".
func listening(c corev1.Container, ports ...string) corev1.Container {
	for _, port := range servicePorts(ports) {
		c.Ports = append(c.Ports, corev1.ContainerPort{Name: port.Name, ContainerPort: port.Target.IntVal})
	}
	return c
}

func servicePorts(texts []string) (ports []ServicePort) {
	for _, text := range texts {
		name, target, named := strings.Cut(text, "=")
		if !named {
			name, target = "", text
		}
		ports = append(ports, ServicePort{Name: name, Target: intstr.Parse(target)})
	}
	return ports
}

func (in Input) behindService(ports ...string) Input {
	in.Routes = append(in.Routes, Route{Field: Field{Kind: "Service", Name: "api"}, Ports: servicePorts(ports)})
	return in
}

func (in Input) with(change func(*Input)) Input {
	change(&in)
	return in
}

func imaged(name, image string) corev1.Container { return corev1.Container{Name: name, Image: image} }

func running(command ...string) corev1.Container {
	return corev1.Container{Name: "app", Command: command}
}

// web is an app that shows a sign of traffic.
var web = listening(bare("app"), "8080")
