//go:build !linux

package process

import (
	"errors"
	"os"
	"syscall"
)

func startAsPID1(string, []string) (*os.Process, error) {
	return nil, errors.New("only Linux has PID namespaces")
}

func startAsChild(path string, args []string) (*os.Process, error) {
	return start(path, args, ownSession())
}

// killDescendants misses a process that left the group: only Linux hands orphans to the keeper.
func killDescendants(group int) { _ = syscall.Kill(-group, syscall.SIGKILL) }
