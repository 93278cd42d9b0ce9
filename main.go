// Command graceguard keeps Kubernetes rollouts from failing requests.
package main

import (
	"os"

	"graceguard.io/graceguard/internal/cli"
)

func main() { os.Exit(cli.Main()) }
