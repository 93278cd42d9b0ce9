package gather

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAWatchOfProfilesLosesOnlyItsHistoryAndIsNotHeldBack(t *testing.T) {
	const (
		sent = `{"type":"MODIFIED","object":{"metadata":{"ownerReferences":[{"name":"status"}]},"status":{"rollouts":[{"a":[1]}],"samples":7}}}` + "\n"
		want = `{"type":"MODIFIED","object":{"metadata":{"ownerReferences":[{"name":"status"}]},"status":{"rollouts":null,"samples":7}}}` + "\n"
	)
	// The server's Close waits for this handler, so the test ends only if closing the body ends the request.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, sent)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	client := &http.Client{Transport: withoutHistory{server.Client().Transport}}
	for path, want := range map[string]string{"/apis/graceguard.io/v1alpha1/drainprofiles": want, "/apis/graceguard.io/v1alpha1/shutdownpolicies": sent} {
		response, err := client.Get(server.URL + path + "?watch=true")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := bufio.NewReader(response.Body).ReadString('\n'); got != want {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
		response.Body.Close()
	}
}
