// Package witness measures how long requests go on arriving at a terminating pod, and how many of them are lost.
//
// The witness itself is the program in cmd/witness. It runs in the pod as an ephemeral container, and leaves
// what it saw in its termination message. This package attaches it to a pod and reads that message.
package witness

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/runtimes"
	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// The chart's admission policy, in witness.yaml, repeats these values, so that it allows only what Container returns.
const (
	// Name is the name of a pod's first witness. An ephemeral container can never be removed or restarted,
	// so a later attempt is named graceguard-witness-2, and so on.
	Name = "graceguard-witness"
	// Command is the path of the program in graceguard's image.
	Command = "/witness"
	// User is the image's user. A container names it only where it would otherwise inherit root from the pod.
	User = 65532

	maxAttempts = 9
)

var witnessName = regexp.MustCompile("^" + Name + "(-[2-9])?$")

// Container returns the next witness for a pod, or says why the pod cannot have one.
// servicePorts are the pod's ports to which Services send traffic, as far as they are known; the pod need not declare them.
func Container(pod *corev1.Pod, image string, servicePorts ...int32) (corev1.EphemeralContainer, error) {
	arguments := protocol.Arguments{Ports: trafficPorts(&pod.Spec, servicePorts), ProbePeriods: probePeriods(&pod.Spec)}
	arguments.Plain = slices.DeleteFunc(slices.Clone(arguments.Ports), func(port uint16) bool { return !probedInPlainHTTP(&pod.Spec, port) })
	name, free := freeName(pod)
	var err error
	switch {
	case pod.Spec.HostNetwork:
		err = errors.New("the pod uses hostNetwork, where its traffic cannot be told from the node's")
	case pod.Spec.OS != nil && pod.Spec.OS.Name != corev1.Linux, pod.Spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows):
		err = errors.New("the witness runs only on Linux")
	case pod.DeletionTimestamp != nil:
		err = errors.New("the pod is already terminating, so the kubelet would not start another container")
	case len(arguments.Ports) == 0:
		err = errors.New("no TCP port is known on which the pod takes traffic; declare a containerPort")
	case max(len(arguments.Ports), len(arguments.ProbePeriods)) > protocol.MaxListed:
		err = fmt.Errorf("the pod has more than %d ports or probes", protocol.MaxListed)
	case !free:
		err = fmt.Errorf("the pod has had %d witnesses already", maxAttempts)
	}
	if err != nil {
		return corev1.EphemeralContainer{}, err
	}
	security := &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	// Otherwise the user is left open, because OpenShift allows only those of the namespace's range.
	if inherited := pod.Spec.SecurityContext; inherited != nil && ptr.Deref(inherited.RunAsUser, User) == 0 {
		security.RunAsUser = new(int64(User))
	}
	return corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: name, Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: []string{Command}, Args: arguments.Strings(), SecurityContext: security,
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
	}}, nil
}

// isWitness says whether an ephemeral container's name is that of a witness.
func isWitness(name string) bool { return witnessName.MatchString(name) }

func freeName(pod *corev1.Pod) (string, bool) {
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		name := Name
		if attempt > 1 {
			name += "-" + strconv.Itoa(attempt)
		}
		if !slices.ContainsFunc(pod.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == name }) {
			return name, true
		}
	}
	return "", false
}

// trafficPorts lists only ports that the pod or a Service names. The witness runs for as long as one of them listens,
// and a port that it found by itself might belong to a node's agent that outlives the app, such as Istio's ztunnel.
func trafficPorts(spec *corev1.PodSpec, servicePorts []int32) []uint16 {
	ports := slices.Clone(servicePorts)
	var telemetry, probed []int32
	for i := range spec.Containers {
		container := &spec.Containers[i]
		for _, port := range container.Ports {
			switch {
			case port.Protocol != "" && port.Protocol != corev1.ProtocolTCP:
			case runtimes.IsTelemetryPort(port.Name):
				telemetry = append(telemetry, port.ContainerPort)
			default:
				ports = append(ports, port.ContainerPort)
			}
		}
		if port := probedPort(container.ReadinessProbe); port.Type == intstr.Int {
			probed = append(probed, port.IntVal)
		}
	}
	unwanted := func(port int32) bool { return port < 1 || port > math.MaxUint16 || slices.Contains(telemetry, port) }
	if ports = slices.DeleteFunc(ports, unwanted); len(ports) == 0 {
		ports = slices.DeleteFunc(probed, unwanted)
	}
	slices.Sort(ports)
	var numbers []uint16
	for _, port := range slices.Compact(ports) {
		numbers = append(numbers, uint16(port))
	}
	return numbers
}

func probedPort(probe *corev1.Probe) intstr.IntOrString {
	switch {
	case probe == nil:
	case probe.HTTPGet != nil:
		return probe.HTTPGet.Port
	case probe.TCPSocket != nil:
		return probe.TCPSocket.Port
	case probe.GRPC != nil:
		return intstr.FromInt32(probe.GRPC.Port)
	}
	return intstr.IntOrString{}
}

// probedInPlainHTTP says that a probe shows the port to speak HTTP without TLS.
func probedInPlainHTTP(spec *corev1.PodSpec, port uint16) bool {
	for _, container := range spec.Containers {
		for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe, container.StartupProbe} {
			if probe == nil || probe.HTTPGet == nil || probe.HTTPGet.Scheme == corev1.URISchemeHTTPS || probe.HTTPGet.Host != "" {
				continue
			}
			probed := probe.HTTPGet.Port
			isNamed := func(p corev1.ContainerPort) bool { return p.Name == probed.StrVal && p.ContainerPort == int32(port) }
			if probed.IntVal == int32(port) || probed.Type == intstr.String && slices.ContainsFunc(container.Ports, isNamed) {
				return true
			}
		}
	}
	return false
}

// probePeriods includes exec probes, which often run a client that connects to the app.
func probePeriods(spec *corev1.PodSpec) []uint16 {
	const defaultPeriod = 10
	var periods []uint16
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe} {
			switch {
			case probe == nil:
			case probe.PeriodSeconds < 1:
				periods = append(periods, defaultPeriod)
			default:
				periods = append(periods, uint16(min(probe.PeriodSeconds, math.MaxUint16)))
			}
		}
	}
	return periods
}
