package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Request is what probe and verify send to a URL.
type Request struct {
	Method string
	Header http.Header
	Body   []byte
}

// NewRequest reads --method and each --header. Without a method, it is a GET, or a POST if there is a body.
// An error quotes no header, as that may hold a secret.
func NewRequest(method string, headers []string, body []byte) (Request, error) {
	usual := http.MethodGet
	if len(body) > 0 {
		usual = http.MethodPost
	}
	request := Request{Method: cmp.Or(strings.ToUpper(method), usual), Header: http.Header{}, Body: body}
	if !httpguts.ValidHeaderFieldName(request.Method) { // A method is a token, like a header's name.
		return request, fmt.Errorf("--method %q is not an HTTP method", method)
	}
	for i, line := range headers {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return request, fmt.Errorf(`--header number %d must have the form "Name: value", on one line`, i+1)
		}
		request.Header.Add(name, value)
	}
	return request, nil
}

// HeaderFor returns a copy of the header, with the URL's credentials unless it has an Authorization of its own.
func (r Request) HeaderFor(u *url.URL) http.Header {
	authorised := http.Request{Header: http.Header{}}
	if password, _ := u.User.Password(); u.User != nil {
		authorised.SetBasicAuth(u.User.Username(), password)
	}
	maps.Copy(authorised.Header, r.Header)
	return authorised.Header
}

var defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

// Port is the URL's port, or else its scheme's.
func Port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// ParseURL reads an address as people type it. With a base, it may be a path.
func ParseURL(text string, base *url.URL) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") && !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := cmp.Or(base, &url.URL{}).Parse(text)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error repeats the text, password included.
	}
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, " ", "%20")
	if _, known := defaultPorts[parsed.Scheme]; !known || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%q is not an http, https, ws or wss URL such as http://localhost:8080/slow", parsed.Redacted())
	}
	if number, err := strconv.ParseUint(Port(parsed), 10, 16); err != nil || number == 0 {
		return nil, fmt.Errorf("the port of %q must be from 1 to 65535", parsed.Redacted())
	}
	return parsed, nil
}
