// Package targetgrouptest simulates the two calls of the Elastic Load Balancing query API that verify makes.
package targetgrouptest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// ARN names the one group that a Server has.
const ARN = "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/api/73e2d6bc24d8a067"

const xmlns = `xmlns="http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/"`

// Target is one entry of DescribeTargetHealth.
type Target struct{ ID, State string }

// Refusal is an error answer. The zero Refusal is none.
type Refusal struct {
	Status int
	Code   string
}

// Throttled is the answer to a caller above the API's rate limit.
var Throttled = Refusal{http.StatusBadRequest, "Throttling"}

// Server describes the simulated group.
type Server struct {
	// Delay is the value of the deregistration delay attribute, which is left out if empty.
	Delay   string
	Targets func() []Target
	// Refuse, if set, is asked before each answer.
	Refuse func(action string) Refusal
}

// Start serves on loopback until the test ends. It returns the environment that leads the SDK there and nowhere else.
// A call that is not a signed read of the documented form fails the test.
func (s Server) Start(t testing.TB) map[string]string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("Version") != "2015-12-01" || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/elasticloadbalancing/aws4_request") {
			t.Errorf("the call is not of the query API, signed for the ARN's region: %v", r.PostForm)
		}
		w.Header().Set("Content-Type", "text/xml")
		action := r.PostFormValue("Action")
		if refusal := s.refusal(action, r.PostFormValue("TargetGroupArn")); refusal != (Refusal{}) {
			w.WriteHeader(refusal.Status)
			fmt.Fprintf(w, `<ErrorResponse %s><Error><Type>Sender</Type><Code>%s</Code><Message>simulated</Message></Error><RequestId>1</RequestId></ErrorResponse>`, xmlns, refusal.Code)
			return
		}
		result := map[string]func() string{"DescribeTargetGroupAttributes": s.attributes, "DescribeTargetHealth": s.health}[action]
		if result == nil {
			t.Errorf("%s is not one of the two reads", action)
			return
		}
		fmt.Fprintf(w, `<%[1]sResponse %s><%[1]sResult>%[3]s</%[1]sResult><ResponseMetadata><RequestId>1</RequestId></ResponseMetadata></%[1]sResponse>`, action, xmlns, result())
	}))
	t.Cleanup(server.Close)
	return Environment(server.URL)
}

// Environment leads the SDK to a mock at url and nowhere else, with dummy credentials and no look-up of instance metadata.
func Environment(url string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2": url, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_REGION": "us-east-2",
	}
}

func (s Server) refusal(action, arn string) Refusal {
	switch {
	case arn != ARN:
		return Refusal{http.StatusBadRequest, "TargetGroupNotFound"}
	case s.Refuse != nil:
		return s.Refuse(action)
	default:
		return Refusal{}
	}
}

func (s Server) attributes() string {
	members := `<member><Key>stickiness.enabled</Key><Value>false</Value></member>`
	if s.Delay != "" {
		members += `<member><Key>deregistration_delay.timeout_seconds</Key><Value>` + s.Delay + `</Value></member>`
	}
	return "<Attributes>" + members + "</Attributes>"
}

func (s Server) health() string {
	members := ""
	for _, target := range s.Targets() {
		members += fmt.Sprintf(`<member><Target><Id>%s</Id><Port>8080</Port></Target><TargetHealth><State>%s</State></TargetHealth></member>`, target.ID, target.State)
	}
	return "<TargetHealthDescriptions>" + members + "</TargetHealthDescriptions>"
}
