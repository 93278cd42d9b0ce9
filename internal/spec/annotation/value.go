package annotation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The modes.
const (
	Disabled = "disabled"
	Audit    = "audit"
	Repair   = "repair"
	Enforce  = "enforce"
	Strict   = "strict"
)

// The values of the keys traffic and witness. Auto is also a value of dereg-delay and drain-p99.
const (
	Auto   = "auto"
	Served = "served"
	None   = "none"
	Always = "always"
)

// ParseTraffic reads the traffic key.
func ParseTraffic(text string) (string, error) { return parseWord(text, Auto, Served, None) }

// ParseWitness reads the witness key.
func ParseWitness(text string) (string, error) { return parseWord(text, Auto, Always) }

func parseWord(text string, words ...string) (string, error) {
	if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(words, word) {
		return word, nil
	}
	return "", fmt.Errorf("write %s or %s", strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
}

// SourceAppTimeout is the source of a drain that was read from the app's own settings, and that nobody declared.
const SourceAppTimeout = "the app's own shutdown timeout"

// MinSamples is how many measurements a value of auto needs.
const MinSamples = 5

// ParseMode reads a mode from anywhere but the namespace label.
func ParseMode(text string) (string, error) {
	mode, err := parseWord(text, Disabled, Audit, Repair, Enforce)
	if strings.EqualFold(strings.TrimSpace(text), Strict) {
		err = fmt.Errorf("strict is set only by the namespace label %s; %w", Mode, err)
	}
	return mode, err
}

// ParseNames reads a list of container names or rule ids. An empty list is a value: it overrides the next source.
func ParseNames(text string) ([]string, error) {
	names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, name := range names {
		if !isName(name) {
			return nil, errors.New("write names of letters, digits and dashes with commas between them, such as: proxy, log-shipper")
		}
	}
	return names, nil
}

func isName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '-' && (r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
}

// PerContainer maps container names to values. The name "" holds the value for all others.
type PerContainer[T comparable] map[string]T

// Measurable is a declared drain or delay, or the wish for the measured one.
type Measurable struct {
	Duration time.Duration
	Auto     bool
}

// ParseDeregDelay reads a dereg-delay.
func ParseDeregDelay(text string) (Measurable, error) {
	if strings.EqualFold(strings.TrimSpace(text), Auto) {
		return Measurable{Auto: true}, nil
	}
	duration, err := ParseDelay(text)
	if err != nil {
		err = fmt.Errorf("%w or auto", err)
	}
	return Measurable{Duration: duration}, err
}

// ParseDrains reads a drain-p99.
func ParseDrains(text string) (PerContainer[Measurable], error) {
	return parsePerContainer(text, "or auto; per container: 12s, worker=40s", func(item string) (Measurable, error) {
		if strings.EqualFold(item, Auto) {
			return Measurable{Auto: true}, nil
		}
		duration, err := ParseLong(item)
		return Measurable{Duration: duration}, err
	})
}

// HookSpan is what someone says an opaque hook takes.
type HookSpan struct {
	Hold, Total time.Duration
	// HoldStated says that the hold was written apart from the total.
	HoldStated bool
}

// ParseHookSpans reads a hook-duration.
func ParseHookSpans(text string) (PerContainer[HookSpan], error) {
	return parsePerContainer(text, "or HOLD..TOTAL; per container: 35s, worker=10s..40s", func(item string) (HookSpan, error) {
		first, second, isRange := strings.Cut(item, "..")
		if strings.HasPrefix(second, ".") {
			return HookSpan{}, errNotDuration
		}
		hold, err := ParseLong(first)
		if err != nil || !isRange {
			return HookSpan{Hold: hold, Total: hold}, err
		}
		total, err := ParseLong(second)
		if err == nil && total < hold {
			err = errors.New("the hold is above the total; write one duration")
		}
		return HookSpan{Hold: hold, Total: total, HoldStated: true}, err
	})
}

// decimalComma finds the 1,5 in app=1,5, which could also be two values.
var decimalComma = regexp.MustCompile(`(?m)\d,\d[^=,\n]*(,|$)`)

func parsePerContainer[T comparable](text, moreForms string, parse func(string) (T, error)) (PerContainer[T], error) {
	if decimalComma.MatchString(text) {
		return nil, fmt.Errorf("a comma between digits is ambiguous; %w %s", errNotDuration, moreForms)
	}
	values := PerContainer[T]{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, rest, named := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); !named {
			name, rest = "", item
		} else if !isName(name) {
			return nil, fmt.Errorf("a container's name must come before each =; %w %s", errNotDuration, moreForms)
		}
		value, err := parse(strings.TrimSpace(rest))
		if err != nil {
			return nil, fmt.Errorf("%w %s", err, moreForms)
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("it gives one container two values; %w %s", errNotDuration, moreForms)
		}
		values[name] = value
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("%w %s", errNotDuration, moreForms)
	}
	return values, nil
}
