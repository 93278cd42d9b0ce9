package witness

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"graceguard.io/graceguard/internal/termination/witness/protocol"
)

// endedWith is a pod with a grace period of 30 s whose witness left the message.
func endedWith(message string, hold time.Duration) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(hold.Seconds())}}},
	}}}}
	return withWitness(pod, Name, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: message}})
}

func withWitness(pod *corev1.Pod, name string, state corev1.ContainerState) *corev1.Pod {
	pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: name}})
	pod.Status.EphemeralContainerStatuses = append(pod.Status.EphemeralContainerStatuses, corev1.ContainerStatus{Name: name, State: state})
	return pod
}

func TestRead(t *testing.T) {
	const second = time.Second
	nothing := func(reason Reason) Reading { return Reading{Kind: Nothing, Reason: reason} }
	steady := func(fields string) string { return `{"v":1,"steady":true,"gap":50,` + fields + "}" }
	for name, test := range map[string]struct {
		message string
		want    Reading
	}{
		"requests stop":                      {steady(`"last":3000,"lastNew":3000,"listened":10000`), Reading{Kind: Sample, Delay: 3 * second}},
		"requests stop at once":              {steady(`"listened":10000`), Reading{Kind: Sample, OpenOnly: true}},
		"the app listens on, past the hold":  {steady(`"last":14000,"listened":20000`), Reading{Kind: Sample, Delay: 14 * second, OpenOnly: true}},
		"refused":                            {steady(`"last":12000,"refused":40,"listened":10000`), Reading{Kind: LowerBound, Delay: 12 * second}},
		"new connections until the kill":     {steady(`"last":29000,"lastNew":29000,"listened":29000`), Reading{Kind: LowerBound, Delay: 29 * second}},
		"the app stops at once":              {steady(`"listened":50`), Reading{Kind: LowerBound}},
		"open connections to the end":        {steady(`"last":10000,"lastNew":200,"listened":10050`), Reading{Kind: Pinned, Delay: 10 * second}},
		"the app closes them and listens on": {steady(`"last":10000,"listened":20000`), Reading{Kind: Pinned, Delay: 10 * second}},
		"sparse requests to the end":         {`{"v":1,"steady":true,"gap":400,"last":8500,"listened":10000}`, Reading{Kind: Pinned, Delay: 8500 * time.Millisecond}},
		"a proxy is refused":                 {steady(`"last":10000,"lastRefusedInside":12000,"listened":10000`), Reading{Kind: Nothing, Reason: BehindProxy, Delay: 12 * second}},
		"another port is busy":               {steady(`"last":12000,"lastNew":12000,"otherPorts":true,"listened":10000`), nothing(OtherPorts)},
		"a quiet night":                      {`{"v":1,"last":900,"listened":10000}`, nothing(TooLittleTraffic)},
		"no sock_diag":                       {`{"v":1,"problem":"no-sock-diag"}`, nothing(NoSockDiag)},
		"killed before the signal":           {"", nothing(EndedEarly)},
		"values past the grace period":       {steady(`"last":4294967295,"refused":4294967295`), Reading{Kind: LowerBound, Delay: 30 * second}},
		"negative":                           {steady(`"last":-1`), nothing(BadMessage)},
		"too large":                          {steady(`"last":1e30`), nothing(BadMessage)},
		"unknown field":                      {steady(`"delay":1`), nothing(BadMessage)},
		"unknown problem":                    {`{"v":1,"problem":"\u001b[2J"}`, nothing(BadMessage)},
		"another version":                    {`{"v":3,"steady":true}`, nothing(BadMessage)},
		"null":                               {`null`, nothing(BadMessage)},
		"text after the message":             {steady(`"listened":10000`) + "}", nothing(BadMessage)},
		"too long":                           {steady(`"listened":10000`) + strings.Repeat(" ", protocol.MaxMessageBytes), nothing(BadMessage)},
	} {
		got := Read(endedWith(test.message, 10*second))
		if got.Losses.Outcome != Unknown || got.Losses.Reason.Explain() == "" {
			t.Errorf("%s: got %+v, want unknown losses and their reason", name, got.Losses)
		}
		if got.Losses = (Losses{}); got != test.want || (got.Reason.Explain() == "") != (got.Kind != Nothing) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestReadLosses(t *testing.T) {
	const second = time.Second
	for fields, want := range map[string]Losses{
		`"done":true`:           {Outcome: Clean},
		`"done":false`:          {Outcome: Unknown, Reason: EndedEarly},
		`"losses":{"reset":{}}`: {Outcome: AtRisk, Reset: Loss{Seen: true}},
		`"losses":{"cut":{"n":4,"first":1000,"last":2000}}`:                     {Outcome: Lost, Cut: Loss{4, true, second, 2 * second}},
		`"losses":{"refused":{"n":4294967295,"first":4294967295,"last":99000}}`: {Outcome: Lost, Refused: Loss{maxCount, true, 30 * second, 30 * second}},
		`"last":3000,"losses":{"cut":{}}`:                                       {Outcome: AtRisk, Cut: Loss{Seen: true}, Reset: Loss{Seen: true, Last: 3 * second}},
		`"last":3000,"lastNew":3000,"losses":{"cut":{}}`:                        {Outcome: AtRisk, Cut: Loss{Seen: true}, Refused: Loss{Seen: true, Last: 3 * second}},
		`"done":true,"losses":{"blind":true}`:                                   {Outcome: Unknown, Reason: TooManyConnections},
		`"losses":{"cut":{"n":-1}}`:                                             {Outcome: Unknown, Reason: BadMessage},
		`"losses":{"stolen":{}}`:                                                {Outcome: Unknown, Reason: BadMessage},
	} {
		if got := Read(endedWith(`{"v":2,`+fields+"}", 0)).WithNoOtherPod().Losses; got != want {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}
	if got := Read(endedWith(`{"v":1,"refused":40,"last":900}`, 0)); got.Losses != (Losses{Outcome: Unknown, Reason: OldWitness}) || got.Kind != LowerBound {
		t.Errorf("from the first release's witness, got %+v", got)
	}
}

func TestACutAmongBusyKeptAliveClientsNamesTheResetToo(t *testing.T) {
	for last, want := range map[int]bool{1900: true, 1000: false} {
		message := fmt.Sprintf(`{"v":2,"steady":true,"last":%d,"listened":2040,"losses":{"cut":{"n":6,"first":2142,"last":2142}}}`, last)
		if got := Read(endedWith(message, 2*time.Second)).Losses; got.Reset.Seen != want || got.Count() != 6 {
			t.Errorf("with the last request at %d ms, got %+v", last, got)
		}
	}
}

func TestWhatWasDroppedDuringTheHoldIsNoLoss(t *testing.T) {
	for fields, want := range map[string]Outcome{
		`"listened":10000,"losses":{"cut":{"n":3,"last":4000},"reset":{}}`: Clean,
		`"listened":15000,"losses":{"cut":{"n":3,"last":10000}}`:           Lost,
		`"listened":4000,"losses":{"cut":{"n":3,"last":4000}}`:             Lost,
	} {
		if got := Read(endedWith(`{"v":2,"done":true,`+fields+"}", 10*time.Second)).Losses; got.Outcome != want {
			t.Errorf("%s: got %+v, want %s", fields, got, want)
		}
	}
}

func TestAWitnessThatWasKilledWithTheAppSawTheEnd(t *testing.T) {
	deadline := time.Now()
	for appEnded, want := range map[time.Duration]Outcome{-time.Second: Clean, time.Second: Clean, time.Minute: Unknown} {
		pod := endedWith(`{"v":2}`, 0)
		pod.Status.EphemeralContainerStatuses[0].State.Terminated.FinishedAt = metav1.NewTime(deadline)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(deadline.Add(appEnded))},
		}}}
		if got := Read(pod).Losses; got.Outcome != want {
			t.Errorf("the app ended %s after the witness: got %+v, want %s", appEnded, got, want)
		}
	}
}

func TestThinArrivalsAndTheRateAreBounded(t *testing.T) {
	for fields, want := range map[string]string{`"thin":14000,"rate":8.5`: "14s 8.5", `"thin":99000,"rate":1e30`: "30s 1e+06", `"rate":-1`: "0s 0"} {
		if got := Read(endedWith(`{"v":2,`+fields+"}", 0)); fmt.Sprint(got.Thin, got.Rate) != want {
			t.Errorf("%s: got %+v, want %s", fields, got, want)
		}
	}
}

func TestAMessageFromBeforeThePodRestartedIsIgnored(t *testing.T) {
	restart := time.Now()
	ended := func(last int, after time.Duration) corev1.ContainerState {
		message := fmt.Sprintf(`{"v":1,"steady":true,"last":%d,"listened":30000}`, last)
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: message, FinishedAt: metav1.NewTime(restart.Add(after))}}
	}
	pod := withWitness(&corev1.Pod{}, Name, ended(100, -time.Minute))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(restart)},
	}}}
	if got := Read(pod); got.Reason != EndedEarly {
		t.Errorf("with only the old witness, got %+v", got)
	}
	if got := Read(withWitness(pod, Name+"-2", ended(9000, time.Hour))); got.Delay != 9*time.Second {
		t.Errorf("with a second witness, got %+v", got)
	}
}

func TestTheLongestMessageFits(t *testing.T) {
	const most = math.MaxUint32
	message := protocol.Message{
		Problem: protocol.BadArguments, Steady: true, Last: most, Gap: most, LastNew: new(protocol.Milliseconds(most)),
		Refused: most, LastRefusedInside: most, Listened: most, OtherPorts: true, Thin: most, Rate: -1.2345678e20, Done: true,
	}
	loss := &protocol.Loss{Count: most, First: most, Last: most}
	message.Losses = protocol.Losses{Refused: loss, Cut: loss, Reset: loss, Blind: true}
	if got, valid := protocol.Decode(string(message.Encode())); !valid || got.Listened != most {
		t.Errorf("got %+v", got)
	}
}

func TestStatus(t *testing.T) {
	pod := withWitness(&corev1.Pod{}, "debugger", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	expect := func(wantName string, wantState State, wantWords string, wantReason Reason) {
		t.Helper()
		name, state, failure := Status(pod)
		if words := fmt.Sprint(failure); name != wantName || state != wantState || !strings.Contains(words, wantWords) || strings.Contains(words, "\x1b") {
			t.Errorf("got %q, %d and %q", name, state, words)
		}
		if got := Read(pod).Reason; got != wantReason {
			t.Errorf("got %s, want %s", got, wantReason)
		}
	}
	expect("", Absent, "nil", NotAttached)
	withWitness(pod, Name, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found\x1b[2J"}})
	expect(Name, Failed, "ErrImagePull: not found", NotStarted)
	withWitness(pod, Name+"-2", corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "StartError", Message: "\x1b[2J"}})
	expect(Name+"-2", Failed, "could not run /witness", NoProgram)
	withWitness(pod, Name+"-3", corev1.ContainerState{})
	expect(Name+"-3", Starting, "nil", NotStarted)
	withWitness(pod, Name+"-4", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	expect(Name+"-4", Running, "nil", NotEnded)
}

func TestContainer(t *testing.T) {
	const app = "containers: [{ports: [{containerPort: 80}]}]"
	for _, test := range []struct {
		spec         string
		servicePorts []int32
		want         string
	}{
		{app, nil, "graceguard-witness [ports=80 probes=] <nil>"},
		{app + ", securityContext: {runAsUser: 0}", nil, "65532"},
		{app + ", ephemeralContainers: [{name: graceguard-witness}]", []int32{443, 80, 0}, "graceguard-witness-2 [ports=80,443 "},
		{
			`containers: [{ports: [{containerPort: 80}, {containerPort: 53, protocol: UDP}, {containerPort: 90, name: http-metrics}],
			readinessProbe: {periodSeconds: 2}, livenessProbe: {}}], initContainers: [{readinessProbe: {periodSeconds: 15}}]`,
			[]int32{90},
			"[ports=80 probes=15,2,10]",
		},
		{"containers: [{readinessProbe: {grpc: {port: 50051}}}]", nil, "[ports=50051 probes=10]"},
		{
			`containers: [{ports: [{containerPort: 80, name: web}, {containerPort: 81}, {containerPort: 443}], readinessProbe: {httpGet: {port: web}},
			livenessProbe: {httpGet: {port: 443, scheme: HTTPS}}, startupProbe: {httpGet: {port: 81}}}]`,
			nil,
			"[ports=80,81,443 probes=10,10 plain=80,81]",
		},
		{"containers: [{}]", nil, "declare a containerPort"},
		{app + ", hostNetwork: true", nil, "hostNetwork"},
		{app + ", os: {name: windows}", nil, "only on Linux"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(test.spec, "\t", "")+"}"), &pod.Spec); err != nil {
			t.Fatal(err)
		}
		container, err := Container(&pod, "image", test.servicePorts...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %v %v", container.Name, container.Args, err)
			if user := container.SecurityContext.RunAsUser; user != nil {
				got = fmt.Sprint(*user)
			}
			_, err := protocol.ParseArguments(container.Args)
			if fence := regexp.MustCompile("^(ports|probes)=[0-9,]*$"); err != nil || !fence.MatchString(container.Args[0]) || !fence.MatchString(container.Args[1]) {
				t.Errorf("%s: the program or the admission policy would refuse %q: %v", test.spec, container.Args, err)
			}
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.spec, got, test.want)
		}
	}
}
