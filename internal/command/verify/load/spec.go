// Package load sends requests at a steady rate and keeps a bounded record of how they ended.
package load

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// MaxRate is the most requests a second that one run sends.
const MaxRate = 5000

// KeepAliveCure is the advice for requests that were lost on kept-alive connections.
const KeepAliveCure = "Make the app answer with `Connection: close` for 2s before it closes its connections; " +
	"docs/runtimes.md#kept-alive-connections has the recipe for each runtime. A longer hold does not help."

// Spec is the load as the user describes it.
type Spec struct {
	URL, Method string
	// Headers holds "Name: value" lines.
	Headers   []string
	Body      []byte
	Rate      int
	Timeout   time.Duration
	KeepAlive bool
	Insecure  bool
}

// Plan is a checked Spec. Only what is safe to print can be read from it. The zero Plan sends nothing.
type Plan struct {
	spec   Spec
	target vegeta.Target
}

// NewPlan checks a Spec. Its errors quote neither a header nor the URL, as either may hold a secret.
func NewPlan(spec Spec) (Plan, error) {
	address, err := url.Parse(strings.TrimSpace(spec.URL))
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return Plan{}, errors.New("--url must be a whole http or https address, such as https://api.example.com/orders")
	case strings.ContainsRune(address.RawQuery, ' '):
		return Plan{}, errors.New("--url has a space in its query; write it as %20")
	case spec.Rate < 1 || spec.Rate > MaxRate:
		return Plan{}, fmt.Errorf("--rate is %d but must be from 1 to %d requests a second", spec.Rate, MaxRate)
	case spec.Timeout <= 0:
		return Plan{}, errors.New("--response-timeout must be above 0")
	}
	method, err := ParseMethod(spec.Method, spec.Body)
	if err != nil {
		return Plan{}, err
	}
	header, err := ParseHeaders(spec.Headers)
	if err != nil {
		return Plan{}, err
	}
	// Credentials move into a header, so that no error of the HTTP client can quote them.
	if user := address.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	address.User = nil
	return Plan{spec, vegeta.Target{Method: method, URL: address.String(), Header: header, Body: spec.Body}}, nil
}

// Sends says whether the plan has any requests.
func (p Plan) Sends() bool { return p.spec.Rate > 0 }

// URL is the address without its credentials.
func (p Plan) URL() string { return p.target.URL }

// Method is the HTTP method.
func (p Plan) Method() string { return p.target.Method }

// Rate is the number of requests a second.
func (p Plan) Rate() int { return p.spec.Rate }

// HeaderNames lists the headers that are set.
func (p Plan) HeaderNames() []string { return slices.Sorted(maps.Keys(p.target.Header)) }
