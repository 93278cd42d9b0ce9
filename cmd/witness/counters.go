package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// counters are the network namespace's TCP totals.
type counters struct {
	// accepted counts the connections that were accepted on any port.
	accepted int
	// resets counts the resets that were sent, and aborts those among them that ended an open connection.
	resets, aborts int
	// failedConnects counts the connections that a program in the pod tried to open and could not.
	failedConnects int
}

func readCounters() (counters, error) {
	tcp, tcpErr := readTable("/proc/net/snmp", "Tcp:", "PassiveOpens", "OutRsts", "AttemptFails")
	aborts, abortsErr := readTable("/proc/net/netstat", "TcpExt:", "TCPAbortOnData", "TCPAbortOnClose")
	if err := errors.Join(tcpErr, abortsErr); err != nil {
		return counters{}, err
	}
	return counters{accepted: tcp[0], resets: tcp[1], failedConnects: tcp[2], aborts: aborts[0] + aborts[1]}, nil
}

// readTable reads some columns from a file in which a line of names is followed by a line of numbers, both with the same prefix.
func readTable(path, prefix string, columns ...string) ([]int, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for line := range strings.Lines(string(content)) {
		if strings.HasPrefix(line, prefix) {
			rows = append(rows, strings.Fields(line))
		}
	}
	if len(rows) != 2 || len(rows[0]) != len(rows[1]) {
		return nil, fmt.Errorf("%s has no table %s", path, prefix)
	}
	values := make([]int, len(columns))
	for i, column := range columns {
		at := slices.Index(rows[0], column)
		if at < 0 {
			return nil, fmt.Errorf("%s has no counter %s", path, column)
		}
		if values[i], err = strconv.Atoi(rows[1][at]); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return values, nil
}
