//go:build !linux

package main

import "errors"

type diagnostics struct{}

func openDiagnostics() (*diagnostics, error) {
	return nil, errors.New("sock_diag exists only on Linux")
}

func (*diagnostics) visit(func(socket)) (bool, error) { return false, errors.ErrUnsupported }
