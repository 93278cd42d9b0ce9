// Package formula holds the two roundings, so that advice gives the numbers that admission would.
package formula

import "time"

// Sleep is the shortest native sleep that holds for at least need.
func Sleep(need time.Duration) time.Duration { return (need + time.Second - 1).Truncate(time.Second) }

// Above is the smallest whole second above sum, as a grace period has to be.
func Above(sum time.Duration) time.Duration { return sum.Truncate(time.Second) + time.Second }
