//go:build windows

package process

import (
	"errors"
	"syscall"
)

// ParseSignal always fails, which ends a local probe early. The other commands work on Windows.
func ParseSignal(string) (syscall.Signal, error) {
	return 0, errors.New("this system has no signals; probe under WSL, or use --pod")
}

// SignalName is the signal's description.
func SignalName(signal syscall.Signal) string { return signal.String() }

func ownSession() *syscall.SysProcAttr { return nil }
