// Command grpc serves grpc.health.v1 on $PORT. A call with the metadata "ms: N" takes N milliseconds.
// It is a module of its own, so that graceguard does not depend on gRPC.
//
// SHUTDOWN picks the reaction to SIGTERM: drain (the recipe), close (Stop) or exit.
package main

import (
	"cmp"
	"context"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
)

func main() {
	listener, err := net.Listen("tcp", ":"+cmp.Or(os.Getenv("PORT"), "8080"))
	if err != nil {
		log.Fatal(err)
	}
	stop, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer cancel()
	server := grpc.NewServer(grpc.UnaryInterceptor(slow))
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() {
		if err := server.Serve(listener); err != nil {
			log.Fatal(err)
		}
	}()

	<-stop.Done()
	switch cmp.Or(os.Getenv("SHUTDOWN"), "drain") {
	case "drain":
		// It needs no wait: it sends GOAWAY, and still serves the calls that crossed it on the wire.
		server.GracefulStop()
	case "close":
		server.Stop()
	}
}

func slow(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	for _, ms := range metadata.ValueFromIncomingContext(ctx, "ms") {
		duration, err := time.ParseDuration(ms + "ms")
		if err != nil {
			return nil, err
		}
		time.Sleep(duration)
	}
	return next(ctx, request)
}
