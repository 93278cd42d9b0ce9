package process

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// The keeper runs from init, so any program that imports this package, a test included, can be started again as one.
// It also keeps the work on the main thread, since Linux sends the parent-death signal when the parent's thread ends.
func init() {
	if len(os.Args) > 3 && os.Args[0] == keeperName {
		keep(Role(os.Args[1]), os.Args[2], os.Args[3:])
		os.Exit(0)
	}
}

// ownSession keeps a terminal's Ctrl-C away from a process, and makes it a group leader.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func keep(role Role, path string, args []string) {
	messages := json.NewEncoder(os.Stdout)
	// Catching these signals also stops the command from inheriting them as ignored, which it would not do in a container.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGPIPE)

	// A message fails only when the caller is gone, and the closed stdin handles that.
	command, first := startAs(role, path, args)
	_ = messages.Encode(first)
	if command == nil {
		return
	}
	defer killDescendants(command.Pid)

	var signalled atomic.Pointer[time.Time]
	go func() {
		for number := make([]byte, 1); ; {
			if _, err := os.Stdin.Read(number); err != nil {
				stop <- syscall.SIGHUP
				return
			}
			signalled.Store(new(time.Now()))
			_ = command.Signal(syscall.Signal(number[0]))
		}
	}()
	go func() {
		<-stop
		_ = command.Kill()
	}()

	exit := reapUntil(command.Pid)
	if since := signalled.Load(); since != nil {
		exit.AfterSignal = time.Since(*since)
	}
	_ = messages.Encode(exit)
}

func startAs(role Role, path string, args []string) (*os.Process, started) {
	first := started{Role: Child}
	if role != Child {
		command, err := startAsPID1(path, args)
		if err == nil {
			return command, started{Role: PID1}
		}
		if role == PID1 {
			return nil, started{Error: "it cannot be PID 1: " + err.Error()}
		}
		first.NotPID1 = err.Error()
	}
	command, err := startAsChild(path, args)
	if err != nil {
		first.Error = err.Error()
	}
	return command, first
}

// start gives a command no input, and the keeper's stderr for all its output.
func start(path string, args []string, attributes *syscall.SysProcAttr, moreFiles ...*os.File) (*os.Process, error) {
	command := &exec.Cmd{Path: path, Args: args, Stdout: os.Stderr, Stderr: os.Stderr, ExtraFiles: moreFiles, SysProcAttr: attributes}
	err := command.Start()
	return command.Process, err
}

// reapUntil waits for pid, and meanwhile for the orphans that the keeper adopted.
func reapUntil(pid int) Exit {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR), err == nil && ended != pid:
		case status.Signaled():
			return Exit{Signal: status.Signal()}
		default:
			return Exit{Code: status.ExitStatus()}
		}
	}
}
