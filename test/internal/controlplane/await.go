package controlplane

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// finalError ends a wait at once.
type finalError struct{ error }

// await retries check until it succeeds.
func await(what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || errors.As(err, new(finalError)) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
