// Package annotation names graceguard's annotations and parses their values.
package annotation

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Prefix starts every key.
const Prefix = "graceguard.io/"

// The keys that people write. Mode is also the namespace label.
const (
	DeregDelay     = Prefix + "dereg-delay"
	DrainP99       = Prefix + "drain-p99"
	Margin         = Prefix + "margin"
	Buffer         = Prefix + "buffer"
	Mode           = Prefix + "mode"
	Traffic        = Prefix + "traffic"
	Sidecars       = Prefix + "sidecars"
	SkipContainers = Prefix + "skip-containers"
	HookDuration   = Prefix + "hook-duration"
	Ignore         = Prefix + "ignore"
	Witness        = Prefix + "witness"
)

// Applied is the key that the webhook writes.
const Applied = Prefix + "applied"

// Retiring is the label of a pod that restart has taken from its ReplicaSet. Its value is the Deployment's UID.
const Retiring = Prefix + "retiring"

// Keys lists the keys that people write.
var Keys = []string{DeregDelay, DrainP99, Margin, Buffer, Mode, Traffic, Sidecars, SkipContainers, HookDuration, Ignore, Witness}

// Short is a key without the prefix.
func Short(key string) string { return strings.TrimPrefix(key, Prefix) }

// Own returns the annotations under the prefix, Applied aside, or nil if there are none.
func Own(annotations map[string]string) map[string]string {
	var own map[string]string
	for key, value := range annotations {
		if strings.HasPrefix(key, Prefix) && key != Applied {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

// SameOwn says whether two objects agree on every annotation that Own keeps.
func SameOwn(a, b map[string]string) bool { return maps.Equal(Own(a), Own(b)) }

// Unknown returns the keys under the prefix that mean nothing, sorted. Thousands fit in an object, so only the first few count.
func Unknown(annotations map[string]string) []string {
	const most = 32
	var unknown []string
	for key := range annotations {
		if strings.HasPrefix(key, Prefix) && key != Applied && !slices.Contains(Keys, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	return unknown[:min(len(unknown), most)]
}

var punctuation = strings.NewReplacer("-", "", "_", "", ".", "")

func letters(key string) string { return punctuation.Replace(strings.ToLower(Short(key))) }

// NearMiss returns the known key that an unknown one is a slip of.
func NearMiss(key string) (meant string, found bool) {
	const maxSlips, shortKey = 2, 6
	typed := letters(key)
	for _, known := range Keys {
		want := letters(known)
		if len(typed) > len(want)+maxSlips {
			continue
		}
		slips := levenshtein.ComputeDistance(typed, want)
		// Two edits turn a short key into many real words, so there only a swap counts.
		if slips < maxSlips || slips == maxSlips && (len(want) > shortKey || sameLetters(typed, want)) {
			return known, true
		}
	}
	return "", false
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
