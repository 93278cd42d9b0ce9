//go:build !linux

package main

import "errors"

func listSockets([]byte, func(socket)) error { return errors.New("sock_diag exists only on Linux") }
