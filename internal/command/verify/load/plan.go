// Package load sends requests at a steady rate and keeps a bounded record of how they ended.
package load

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// MaxRate is the most requests a second that one run sends.
const MaxRate = 5000

// KeepAliveCure is the advice for requests that were lost on kept-alive connections.
const KeepAliveCure = "From the signal on, make the app go on serving with `Connection: close`, and close the server 2s after the last answer that lacked it; " +
	"docs/runtimes.md#kept-alive-connections has the recipe for each runtime. A longer hold does not help."

// Plan is the load that a run sends. Without a URL, it sends nothing.
type Plan struct {
	Request
	URL                 string
	Rate                int
	Timeout             time.Duration
	KeepAlive, Insecure bool
	// ServiceIPs are the cluster IPs of the workload's Services. A connection to one of them ends in a pod.
	ServiceIPs []string
}

// Check refuses a bad plan, and moves the URL's credentials into a header, so that no message can quote them.
func (p *Plan) Check() error {
	address, err := ParseURL(p.URL, nil)
	switch {
	// The scheme is never guessed, since credentials could then go out unencrypted.
	case err != nil || !strings.Contains(p.URL, "://") || !strings.HasPrefix(address.Scheme, "http"):
		return errors.New("--url must be a whole http or https address, such as https://api.example.com/orders")
	case p.Rate < 1 || p.Rate > MaxRate:
		return fmt.Errorf("--rate is %d but must be from 1 to %d requests a second", p.Rate, MaxRate)
	case p.Timeout <= 0:
		return errors.New("--response-timeout must be above 0")
	}
	p.Header, address.User = p.HeaderFor(address), nil
	p.URL = address.String()
	return nil
}

// Sends says whether the plan has any requests.
func (p Plan) Sends() bool { return p.URL != "" }
