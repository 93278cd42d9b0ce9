package probe

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestUnreadBytes(t *testing.T) {
	// The second listener takes both families, as most servers do.
	for _, address := range []string{"127.0.0.1:0", ":0"} {
		t.Run(address, func(t *testing.T) {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			client, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: listener.Addr().(*net.TCPAddr).Port})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			_, _ = io.WriteString(client, "hello")
			for limit := time.Now().Add(10 * time.Second); unreadBytes(client) != 5; time.Sleep(time.Millisecond) {
				if time.Now().After(limit) {
					t.Fatalf("%d bytes wait, want 5", unreadBytes(client))
				}
			}
			server, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			if _, err := io.ReadFull(server, make([]byte, 3)); err != nil || unreadBytes(client) != 2 {
				t.Errorf("%d bytes wait, want 2 (%v)", unreadBytes(client), err)
			}
		})
	}
}

func TestRequestsInTheKernelsQueueDoNotCountAgainstTheApp(t *testing.T) {
	t.Parallel()
	probeOf(t, "/slow", "serial").expect(Graceful, "1 finished, 0 cut, 2 unread")
}
