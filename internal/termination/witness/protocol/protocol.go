// Package protocol defines the witness's arguments and its termination message.
// It uses only the standard library, because the witness program imports it and has to stay small.
package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

const (
	// Version changes when Message does. A pod keeps its witness through an upgrade, so earlier versions are still read.
	// Version 1 has only the fields that give the delay.
	Version = 2
	// MaxMessageBytes is the size of the longest valid message. The kubelet shares 12 KiB of messages among a
	// pod's containers, so a message of this size arrives whole from a pod of up to 24 containers.
	// In a larger pod it cuts off the end, which is usually only padding.
	MaxMessageBytes = 512
	// MaxListed is the most ports, and the most probes, that the arguments may list.
	MaxListed = 64
)

// Arguments tell the witness what to watch.
type Arguments struct {
	// Ports are the TCP ports on which the pod takes traffic.
	Ports []uint16
	// ProbePeriods holds the periodSeconds of each of the pod's liveness and readiness probes.
	ProbePeriods []uint16
	// Plain holds those of Ports that are known to speak HTTP without TLS, where a client sends no goodbye.
	Plain []uint16
}

// Strings returns the command-line arguments, such as "ports=8080,8443" and "probes=10", and "plain=8080" if there are such ports.
func (a Arguments) Strings() []string {
	args := []string{"ports=" + joinNumbers(a.Ports), "probes=" + joinNumbers(a.ProbePeriods)}
	if len(a.Plain) > 0 {
		args = append(args, "plain="+joinNumbers(a.Plain))
	}
	return args
}

// ParseArguments is the reverse of Arguments.Strings.
func ParseArguments(args []string) (Arguments, error) {
	if len(args) == 2 {
		args = []string{args[0], args[1], "plain="}
	}
	if len(args) != 3 {
		return Arguments{}, errors.New("expected two or three arguments, such as ports=8080,8443 probes=10 plain=8080")
	}
	plain, plainErr := splitNumbers(args[2], "plain=")
	ports, portsErr := splitNumbers(args[0], "ports=")
	periods, periodsErr := splitNumbers(args[1], "probes=")
	if portsErr == nil && len(ports) == 0 {
		portsErr = errors.New("ports= must list at least one port")
	}
	return Arguments{ports, periods, plain}, errors.Join(portsErr, periodsErr, plainErr)
}

func joinNumbers(numbers []uint16) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.Itoa(int(number))
	}
	return strings.Join(words, ",")
}

func splitNumbers(arg, prefix string) ([]uint16, error) {
	list, found := strings.CutPrefix(arg, prefix)
	if !found {
		return nil, fmt.Errorf("expected an argument that begins with %s", prefix)
	}
	if list == "" {
		return nil, nil
	}
	var numbers []uint16
	for word := range strings.SplitSeq(list, ",") {
		number, err := strconv.ParseUint(word, 10, 16)
		if err != nil || number == 0 || len(numbers) == MaxListed {
			return nil, fmt.Errorf("%s must list at most %d numbers from 1 to %d", prefix, MaxListed, math.MaxUint16)
		}
		numbers = append(numbers, uint16(number))
	}
	return numbers, nil
}

// Problem says why the witness could not watch.
type Problem string

// The problems.
const (
	BadArguments Problem = "bad-arguments"
	NoSockDiag   Problem = "no-sock-diag"
	NoCounters   Problem = "no-counters"
	NoListener   Problem = "no-listener"
)

// Milliseconds is a length of time. As a moment, it counts from the witness's SIGTERM.
type Milliseconds uint32

// Message is what the witness saw. Probes and scrapes are already left out of it.
type Message struct {
	Version int     `json:"v"`
	Problem Problem `json:"problem,omitempty"`
	// Steady says that enough traffic came before SIGTERM for its end to be recognised.
	Steady bool `json:"steady,omitempty"`
	// Last is when traffic last arrived in any form. Gap is the usual time between arrivals just before then.
	Last Milliseconds `json:"last,omitempty"`
	Gap  Milliseconds `json:"gap,omitempty"`
	// LastNew is when a new connection last arrived, whether it was accepted or refused. It is nil if none did.
	LastNew *Milliseconds `json:"lastNew,omitempty"`
	// Refused counts the connections from outside the pod that found nothing listening. Only version 1 has it.
	Refused uint32 `json:"refused,omitempty"`
	// LastRefusedInside is when a program in the pod, such as a mesh's proxy, was last refused a connection.
	LastRefusedInside Milliseconds `json:"lastRefusedInside,omitempty"`
	// OtherPorts says that connections were still accepted after the ports had closed, so some of those counted were not for them.
	// Only version 1 has it.
	OtherPorts bool `json:"otherPorts,omitempty"`
	// Listened is the last moment at which one of the ports was seen to listen.
	Listened Milliseconds `json:"listened,omitempty"`
	// Thin is when the last arrival came that the probes cannot account for. It may be a scrape.
	Thin Milliseconds `json:"thin,omitempty"`
	// Rate is the number of requests a second before SIGTERM.
	Rate float64 `json:"rate,omitempty"`
	// Done says that the witness saw the app's ports and connections close, and then left by itself.
	Done   bool   `json:"done,omitempty"`
	Losses Losses `json:"losses,omitzero"`
}

// Losses holds a Loss for each cause of which there was a sign.
type Losses struct {
	Refused *Loss `json:"refused,omitempty"`
	Cut     *Loss `json:"cut,omitempty"`
	Reset   *Loss `json:"reset,omitempty"`
	// Blind says that more connections were there, or ended at once, than the witness could follow.
	Blind bool `json:"blind,omitempty"`
}

// Loss says how many requests were surely lost, which may be none, and when the first and the last sign came.
type Loss struct {
	Count uint32       `json:"n,omitempty"`
	First Milliseconds `json:"first,omitempty"`
	Last  Milliseconds `json:"last,omitempty"`
}

// Encode returns the message, padded to MaxMessageBytes so that a single write replaces an earlier one.
func (m Message) Encode() []byte {
	m.Version = Version
	encoded, _ := json.Marshal(m) // No field can fail to encode.
	return append(encoded, strings.Repeat(" ", MaxMessageBytes-len(encoded))...)
}

// Decode reads a message and reports whether it is valid. It gives no error, which might quote the untrusted text.
func Decode(text string) (Message, bool) {
	if len(text) > MaxMessageBytes {
		return Message{}, false
	}
	var m Message
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&m) != nil || m.Version < 1 || m.Version > Version {
		return Message{}, false
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return Message{}, false
	}
	return m, true
}
