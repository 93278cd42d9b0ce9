package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The sizes and offsets of struct inet_diag_req_v2 and struct inet_diag_msg, as sock_diag(7) and linux/inet_diag.h give them.
const (
	requestSize   = 56
	replySize     = 72
	stateAt       = 1
	localPortAt   = 4
	cookieAt      = 44
	infoAttribute = 2
)

// The offsets in the attribute that holds struct tcp_info, whose length depends on the kernel's version.
const (
	idleAt         = unsafe.Offsetof(unix.TCPInfo{}.Last_data_recv)
	receivedAt     = unsafe.Offsetof(unix.TCPInfo{}.Data_segs_in)
	sentAt         = unsafe.Offsetof(unix.TCPInfo{}.Data_segs_out)
	leastInfoBytes = int(sentAt) + 4
)

var host = binary.NativeEndian

// listSockets visits the namespace's TCP sockets, IPv4 and IPv6. Within each family, the listeners come first.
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
	if _, err := unix.Write(fd, request[:]); err != nil {
		return err
	}
	for {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return err
		}
		// The messages are read in place. A parser that allocates would make garbage for each of thousands of sockets.
		for rest := buffer[:n]; len(rest) > 0; {
			const least = unix.NLMSG_HDRLEN + 4
			if len(rest) < least || host.Uint32(rest) < least || int(host.Uint32(rest)) > len(rest) {
				return errors.New("the kernel's answer is cut short")
			}
			length := int(host.Uint32(rest))
			payload := rest[unix.NLMSG_HDRLEN:length]
			switch kind := host.Uint16(rest[4:]); {
			case kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR:
				if code := int32(host.Uint32(payload)); code < 0 {
					return unix.Errno(-code)
				}
				return nil
			case len(payload) >= replySize:
				visit(parseSocket(payload))
			}
			rest = skip(rest, length)
		}
	}
}

func parseSocket(reply []byte) socket {
	s := socket{state: tcpState(reply[stateAt]), port: binary.BigEndian.Uint16(reply[localPortAt:]), cookie: host.Uint64(reply[cookieAt:])}
	for rest := reply[replySize:]; len(rest) >= unix.SizeofRtAttr; {
		length := min(max(int(host.Uint16(rest)), unix.SizeofRtAttr), len(rest))
		if info := rest[unix.SizeofRtAttr:length]; host.Uint16(rest[2:]) == infoAttribute && len(info) >= leastInfoBytes {
			s.received, s.sent = host.Uint32(info[receivedAt:]), host.Uint32(info[sentAt:])
			s.idle = time.Duration(host.Uint32(info[idleAt:])) * time.Millisecond
		}
		rest = skip(rest, length)
	}
	return s
}

// skip passes over one message or attribute, which netlink pads to four bytes.
func skip(data []byte, length int) []byte { return data[min((length+3)&^3, len(data)):] }
