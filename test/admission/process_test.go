package admission

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/scrape"
)

func TestLogsNameTheOwnerAndHoldNoEnv(t *testing.T) {
	d := deployment(newNamespace(t, "repair"), "ledger", declared(30), 45)
	d.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TOKEN", Value: "hunter2"}, {Name: "SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE", Value: "8675309"}}
	set := deploy(t, d)
	// Logs are sampled, so a line may take a second try.
	expect.Eventually(t, func() error {
		expect.NoError(t, gets(t, podOf(t, set), 35, 53))
		for line := range strings.Lines(webhook.Logs()) {
			var entry struct{ Kind, Owner, Verdict string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || strings.Contains(line, "hunter2") || strings.Contains(line, "8675309") {
				t.Fatalf("%v: %s", err, line)
			}
			if entry.Kind == "Pod" && entry.Owner == "Deployment/ledger" && entry.Verdict == "injected" {
				return nil
			}
		}
		return fmt.Errorf("no line names the owner")
	})
	for name, labels := range map[string]scrape.Labels{
		"admission_decisions_total":            {"webhook": "mutate", "mode": "repair", "verdict": "injected"},
		"admission_findings_total":             {"rule": "grace-too-short", "severity": "warning"},
		"admission_duration_seconds":           {"webhook": "validate"},
		"certificate_expiry_timestamp_seconds": nil,
	} {
		if metric(t, name, labels) == 0 {
			t.Errorf("%s%v is 0", name, labels)
		}
	}
}

func TestTheLargestPods(t *testing.T) {
	crowded := personsPod(newNamespace(t, ""), declared(30), 30)
	padded := crowded.DeepCopy()
	for i := range 999 {
		crowded.Spec.Containers = append(crowded.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: "app"})
	}
	expect.NoError(t, gets(t, crowded, 35, 53))
	if last := crowded.Spec.Containers[999]; last.Lifecycle == nil {
		t.Error("the last container has no hook")
	}

	// The API server allows 256 KiB of annotations, which leaves no room for the record.
	padded.Annotations["padding"] = strings.Repeat("x", 256<<10-100)
	expect.NoError(t, gets(t, padded, 35, 53))
}

func TestSlowClientsAreCutOffAndHoldUpNobody(t *testing.T) {
	config, err := webhook.TLSConfig()
	expect.NoError(t, err)
	var cutOff sync.WaitGroup
	for i := range 50 {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(webhook.URL, "https://"), config)
		expect.NoError(t, err)
		_, err = fmt.Fprintf(conn, "POST /validate HTTP/1.1\r\nHost: webhook\r\nContent-Length: 7000000\r\n\r\n%*s", i*4000, "")
		expect.NoError(t, err)
		cutOff.Go(func() {
			defer conn.Close()
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if text, _ := io.ReadAll(response.Body); !strings.Contains(string(text), "did not arrive whole") && !strings.Contains(string(text), "too many large reviews") {
				t.Errorf("%s: %s", response.Status, text)
			}
		})
	}
	expect.NoError(t, gets(t, personsPod("default", declared(30), 30), 35, 53))
	cutOff.Wait()
}
