package observe

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"graceguard.io/graceguard/internal/termination/witness"
	"graceguard.io/graceguard/test/internal/controlplane"
	"graceguard.io/graceguard/test/internal/expect"
)

const observeUser = "system:serviceaccount:" + controlplane.Namespace + ":graceguard-observe"

type container = corev1.EphemeralContainer

// coreAs returns a user's client. The empty user is the administrator.
func coreAs(t *testing.T, plane *controlplane.Plane, user string) corev1client.PodsGetter {
	config := rest.CopyConfig(plane.Config)
	config.Impersonate.UserName = user
	core, err := corev1client.NewForConfig(config)
	expect.NoError(t, err)
	return core
}

// attachAs makes a dry run of adding the witness, with an edit, to a pod.
func attachAs(t *testing.T, plane *controlplane.Plane, user string, pod *corev1.Pod, edit func(*container)) error {
	fit := pod.DeepCopy()
	fit.Spec.HostNetwork = false
	withPort(fit)
	added, err := witness.Container(fit, witnessImage)
	expect.NoError(t, err)
	if edit != nil {
		edit(&added)
	}
	return witness.Add(t.Context(), coreAs(t, plane, user), pod, added, metav1.DryRunAll)
}

func isFenced(err error) bool {
	return err != nil && strings.Contains(err.Error(), "graceguard-observe may add")
}

func fence(t *testing.T, plane *controlplane.Plane) {
	a := newApp(t, plane)
	pod := a.run(func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	})
	otherImage := func(c *container) { c.Image = "localhost/busybox:1" }
	expect.Eventually(t, func() error {
		if err := attachAs(t, plane, observeUser, pod, otherImage); !isFenced(err) {
			return errors.Join(errors.New("the policy is not yet in force"), err)
		}
		return attachAs(t, plane, observeUser, pod, nil)
	})
	asRoot := a.run(func(pod *corev1.Pod) { pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))} })
	expect.NoError(t, attachAs(t, plane, observeUser, asRoot, nil))
	expect.NoError(t, attachAs(t, plane, observeUser, pod, func(c *container) { c.Args = append(c.Args[:2], "plain=8080") }))
	asOpenShiftLeavesIt := func(c *container) {
		c.SecurityContext.RunAsUser = new(int64(1000680000))
		c.SecurityContext.Capabilities.Drop = []corev1.Capability{"ALL", "KILL", "MKNOD", "SETGID", "SETUID"}
	}
	expect.NoError(t, attachAs(t, plane, observeUser, pod, asOpenShiftLeavesIt))

	refused := func(name string, pod *corev1.Pod, edit func(*container)) {
		t.Helper()
		if err := attachAs(t, plane, observeUser, pod, edit); !isFenced(err) {
			t.Errorf("%s: observe got %v", name, err)
		}
		if err := attachAs(t, plane, "", pod, edit); err != nil {
			t.Errorf("%s: another user got %v", name, err)
		}
	}
	for name, edit := range map[string]func(*container){
		"another image":    otherImage,
		"another tag":      func(c *container) { c.Image += "2" },
		"another name":     func(c *container) { c.Name = "debugger" },
		"another command":  func(c *container) { c.Command = []string{"/graceguard"} },
		"a longer command": func(c *container) { c.Command = append(c.Command, "x") },
		"no command":       func(c *container) { c.Command = nil },
		"no arguments":     func(c *container) { c.Args = nil },
		"a third argument": func(c *container) { c.Args = append(c.Args, "ports=1") },
		"another argument": func(c *container) { c.Args[0] = "ports=$(NAME)" },
		"a second line":    func(c *container) { c.Args[1] += "\nx" },
		"env":              func(c *container) { c.Env = []corev1.EnvVar{{Name: "NAME", Value: "1"}} },
		"envFrom": func(c *container) {
			c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}}
		},
		"a volume":          func(c *container) { c.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}} },
		"a device":          func(c *container) { c.VolumeDevices = []corev1.VolumeDevice{{Name: "data", DevicePath: "/dev/data"}} },
		"a target":          func(c *container) { c.TargetContainerName = "app" },
		"a terminal":        func(c *container) { c.Stdin, c.TTY = true, true },
		"a folder":          func(c *container) { c.WorkingDir = "/tmp" },
		"another pull":      func(c *container) { c.ImagePullPolicy = corev1.PullAlways },
		"another message":   func(c *container) { c.TerminationMessagePath = "/witness" },
		"logs as a message": func(c *container) { c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError },
		"no security":       func(c *container) { c.SecurityContext = nil },
		"privileged": func(c *container) {
			c.SecurityContext.Privileged, c.SecurityContext.AllowPrivilegeEscalation = new(true), nil
		},
		"escalation":             func(c *container) { c.SecurityContext.AllowPrivilegeEscalation = nil },
		"root":                   func(c *container) { c.SecurityContext.RunAsUser = new(int64(0)) },
		"root allowed":           func(c *container) { c.SecurityContext.RunAsNonRoot = new(false) },
		"a group":                func(c *container) { c.SecurityContext.RunAsGroup = new(int64(0)) },
		"a writable root":        func(c *container) { c.SecurityContext.ReadOnlyRootFilesystem = nil },
		"a capability":           func(c *container) { c.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_RAW"} },
		"capabilities kept":      func(c *container) { c.SecurityContext.Capabilities = nil },
		"one capability dropped": func(c *container) { c.SecurityContext.Capabilities.Drop = []corev1.Capability{"KILL"} },
		"no seccomp":             func(c *container) { c.SecurityContext.SeccompProfile.Type = corev1.SeccompProfileTypeUnconfined },
		"an SELinux type":        func(c *container) { c.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t"} },
	} {
		refused(name, pod, edit)
	}
	refused("hostNetwork", a.run(func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }), nil)
	expect.NoError(t, plane.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "karpenter"}}))
	for _, namespace := range []string{"karpenter", "kube-system"} {
		bare := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "bare"}, Spec: pod.Spec}
		expect.NoError(t, plane.Client.Create(t.Context(), bare))
		refused("a pod in "+namespace, bare, nil)
	}

	// Someone else's debugger does not stand in the witness's way, but a witness stands in that of a second.
	withPort(pod)
	first, err := witness.Container(pod, witnessImage)
	expect.NoError(t, err)
	debugger := first
	debugger.Name = "debugger"
	both, err := json.Marshal([]container{first, debugger})
	expect.NoError(t, err)
	patch := fmt.Appendf(nil, `{"spec": {"ephemeralContainers": %s}}`, both)
	_, err = coreAs(t, plane, observeUser).Pods(pod.Namespace).Patch(t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "ephemeralcontainers")
	if !isFenced(err) {
		t.Errorf("two containers at once: observe got %v", err)
	}
	expect.NoError(t, witness.Add(t.Context(), coreAs(t, plane, ""), pod, debugger))
	expect.NoError(t, witness.Add(t.Context(), coreAs(t, plane, observeUser), pod, first))
	refused("a second witness", pod, func(c *container) { c.Name += "-2" })
	if err := attachAs(t, plane, observeUser, pod, otherImage); err == nil {
		t.Error("observe changed the image of its witness")
	}
}
