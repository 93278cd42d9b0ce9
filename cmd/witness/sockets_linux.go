package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The sizes and offsets of struct inet_diag_req_v2 and struct inet_diag_msg, as sock_diag(7) and linux/inet_diag.h give them.
const (
	requestSize                  = 56
	replySize                    = 72
	stateAt                      = 1
	portsAt                      = 4
	localAt, peerAt, addressSize = 8, 24, 16
	infoAttribute                = 2
)

const (
	// endsBuffer lets the kernel queue about 800 ended sockets between two looks, unless the node allows less.
	endsBuffer = 512 << 10
	// mostEnds bounds the work of one look while sockets go on ending.
	mostEnds = 2000
)

var host = binary.NativeEndian

// diagnostics asks the kernel about the namespace's TCP sockets, IPv4 and IPv6, with sock_diag.
type diagnostics struct {
	// ends is subscribed to the last state of each socket, which the kernel tells anyone in the namespace.
	ends   int
	buffer []byte
}

func openDiagnostics() (*diagnostics, error) {
	ends, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, fmt.Errorf("opening sock_diag: %w", err)
	}
	groups := &unix.SockaddrNetlink{Groups: 1<<(unix.SKNLGRP_INET_TCP_DESTROY-1) | 1<<(unix.SKNLGRP_INET6_TCP_DESTROY-1)}
	err = errors.Join(unix.SetsockoptInt(ends, unix.SOL_SOCKET, unix.SO_RCVBUF, endsBuffer), unix.Bind(ends, groups))
	if err != nil {
		return nil, fmt.Errorf("subscribing to sock_diag: %w", err)
	}
	return &diagnostics{ends, make([]byte, 32<<10)}, nil
}

// visit gives the sockets that have ended since the last call, and then those that are there.
// It reports whether some of the first sort were missed.
func (d *diagnostics) visit(visit func(socket)) (missed bool, err error) {
	for i := 0; i < mostEnds && !errors.Is(err, unix.EAGAIN); i++ {
		switch _, err = receive(d.ends, d.buffer, visit); {
		case errors.Is(err, unix.ENOBUFS):
			missed = true
		case err != nil && !errors.Is(err, unix.EAGAIN):
			return false, fmt.Errorf("reading ended sockets from sock_diag: %w", err)
		}
	}
	return missed, listSockets(d.buffer, visit)
}

// listSockets gives the listeners first, within each family.
func listSockets(buffer []byte, visit func(socket)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return fmt.Errorf("opening sock_diag: %w", err)
	}
	defer unix.Close(fd)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		if err := listFamily(fd, family, buffer, visit); err != nil {
			return fmt.Errorf("listing sockets with sock_diag: %w", err)
		}
	}
	return nil
}

func listFamily(fd int, family byte, buffer []byte, visit func(socket)) error {
	var request [unix.NLMSG_HDRLEN + requestSize]byte
	host.PutUint32(request[0:], uint32(len(request)))
	host.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	host.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := request[unix.NLMSG_HDRLEN:]
	body[0], body[1], body[2] = family, unix.IPPROTO_TCP, 1<<(infoAttribute-1)
	host.PutUint32(body[4:], 1<<listen|1<<established|1<<finWait1|1<<finWait2|1<<timeWait|1<<closeWait)
	_, err := unix.Write(fd, request[:])
	for done := false; err == nil && !done; {
		done, err = receive(fd, buffer, visit)
	}
	return err
}

// receive reads one datagram, and reports whether it ends a list.
func receive(fd int, buffer []byte, visit func(socket)) (done bool, err error) {
	n, err := unix.Read(fd, buffer)
	if err != nil {
		return false, err
	}
	// The messages are read in place. A parser that allocates would make garbage for each of thousands of sockets.
	for rest := buffer[:n]; len(rest) > 0; {
		const least = unix.NLMSG_HDRLEN + 4
		if len(rest) < least || host.Uint32(rest) < least || int(host.Uint32(rest)) > len(rest) {
			return false, errors.New("the kernel's answer is cut short")
		}
		length := int(host.Uint32(rest))
		payload := rest[unix.NLMSG_HDRLEN:length]
		switch kind := host.Uint16(rest[4:]); {
		case kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR:
			if code := int32(host.Uint32(payload)); code < 0 {
				return false, unix.Errno(-code)
			}
			return true, nil
		case len(payload) >= replySize:
			visit(parseSocket(payload))
		}
		rest = skip(rest, length)
	}
	return false, nil
}

func parseSocket(reply []byte) socket {
	s := socket{state: tcpState(reply[stateAt]), id: uint64(binary.BigEndian.Uint32(reply[portsAt:])) << 32}
	for at := peerAt; at < peerAt+addressSize; at += 4 {
		s.id ^= uint64(host.Uint32(reply[at:]))
	}
	local, peer := netip.AddrFrom16([addressSize]byte(reply[localAt:])), netip.AddrFrom16([addressSize]byte(reply[peerAt:]))
	s.inside = peer == local || peer.IsLoopback() || reply[0] == unix.AF_INET && reply[peerAt] == 127
	for rest := reply[replySize:]; len(rest) >= unix.SizeofRtAttr; {
		length := min(max(int(host.Uint16(rest)), unix.SizeofRtAttr), len(rest))
		if host.Uint16(rest[2:]) == infoAttribute {
			// The length of struct tcp_info depends on the kernel's version.
			var info unix.TCPInfo
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info)), rest[unix.SizeofRtAttr:length])
			sent := info.Bytes_sent - info.Bytes_retrans
			s.hasCounts, s.finAcked = true, info.Bytes_acked == sent+1
			s.exchanged = exchanged{info.Data_segs_in, info.Data_segs_out, uint32(info.Bytes_received), uint32(sent)}
			s.bareAcks = uint8(info.Segs_out - info.Data_segs_out)
			s.sinceIn = time.Duration(info.Last_data_recv) * time.Millisecond
			s.sinceOut = time.Duration(info.Last_data_sent) * time.Millisecond
			s.sinceAck = time.Duration(info.Last_ack_recv) * time.Millisecond
		}
		rest = skip(rest, length)
	}
	return s
}

// skip passes over one message or attribute, which netlink pads to four bytes.
func skip(data []byte, length int) []byte { return data[min((length+3)&^3, len(data)):] }
