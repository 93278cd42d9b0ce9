package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"graceguard.io/graceguard/internal/command/verify/load"
)

// addRequestFlags adds the flags that shape the requests of probe and verify. The result reads them.
func addRequestFlags(cmd *cobra.Command) func() (load.Request, error) {
	method := cmd.Flags().StringP("method", "X", "", "HTTP method (default GET, or POST with --body)")
	headers := cmd.Flags().StringArrayP("header", "H", nil, `header as "Name: value"; repeat it for more`)
	body := cmd.Flags().String("body", "", "request body, or @FILE")
	return func() (load.Request, error) {
		content, err := readBody(*body)
		if err != nil {
			return load.Request{}, fmt.Errorf("--body: %w", err)
		}
		return load.NewRequest(*method, *headers, content)
	}
}

// needless refuses each of the flags that was given, since it would be ignored without what it needs.
func needless(cmd *cobra.Command, needs string, flags ...string) error {
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s needs %s", flag, needs)
		}
	}
	return nil
}
