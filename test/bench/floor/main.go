// Command floor is the least that a webhook can do: read the review, find its uid and answer with
// the constant patch that suits testdata/pod.json.
package main

import (
	"bytes"
	"encoding/base64"
	"flag"
	"log"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

const bareFormula = `[{"op":"add","path":"/spec/containers/0/lifecycle","value":{"preStop":{"sleep":{"seconds":35}}}},` +
	`{"op":"add","path":"/spec/containers/1/lifecycle","value":{"preStop":{"sleep":{"seconds":35}}}},` +
	`{"op":"add","path":"/spec/terminationGracePeriodSeconds","value":53}]`

var patch = flag.String("patch", base64.StdEncoding.EncodeToString([]byte(bareFormula)), "the JSON Patch to answer with, in base64")

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func mutate(w http.ResponseWriter, r *http.Request) {
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(r.Body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The API server writes compact JSON with request.uid first, so a search is enough for a lower bound.
	_, rest, _ := bytes.Cut(body.Bytes(), []byte(`"uid":"`))
	uid, _, _ := bytes.Cut(rest, []byte(`"`))
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"` +
		string(uid) + `","allowed":true,"patchType":"JSONPatch","patch":"` + *patch + `"}}`))
}

func main() {
	port := flag.Int("port", 9440, "loopback port")
	certs := flag.String("cert-dir", ".", "folder with tls.crt and tls.key")
	flag.Parse()
	server := &http.Server{Addr: "127.0.0.1:" + strconv.Itoa(*port), Handler: http.HandlerFunc(mutate), ReadHeaderTimeout: 10 * time.Second}
	// The API server offers HTTP/2 to a loopback URL, but not to a Service.
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	log.Fatal(server.ListenAndServeTLS(filepath.Join(*certs, "tls.crt"), filepath.Join(*certs, "tls.key")))
}
