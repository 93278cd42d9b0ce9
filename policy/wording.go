package policy

import (
	"strconv"
	"time"

	"graceguard.io/graceguard/internal/spec/annotation"
)

// secs writes a duration as 35s or 1.5s.
func secs(d time.Duration) string { return annotation.Seconds(d) }

// sumOf writes the first inequality's right side, with the sources.
func sumOf(dereg, margin Value) string {
	return "dereg-delay " + sourced(dereg) + " + margin " + sourced(margin) + " = " + secs(dereg.Duration+margin.Duration)
}

func (e *evaluation) holdSum() string { return sumOf(e.dereg, e.settings.margin.Value) }

// quoted keeps a user's text to one short line.
func quoted(text string) string {
	const most = 80
	if len(text) > most {
		return strconv.Quote(text[:most]) + "..."
	}
	return strconv.Quote(text)
}

// sourced writes a value as "30s (Deployment api)".
func sourced(value Value) string {
	if !value.Known {
		return "unknown"
	}
	return secs(value.Duration) + " (" + value.Source + ")"
}
