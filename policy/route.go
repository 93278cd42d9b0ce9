package policy

import "time"

// Route is one way that traffic reaches a pod.
type Route struct {
	// Field is where the route's delay is stated, or would be.
	Field Field
	// Delay is the stated deregistration delay. It is nil if none is stated or if it does not apply to pods.
	Delay *time.Duration
}
