// Package process runs a command as a container runtime would: as PID 1 where the system allows,
// and so that nothing it starts outlives it or its caller.
//
// A keeper, which is this program started again, stands between the caller and the command. It reads
// signals from its stdin, and kills everything below it when that closes, however the caller ended.
package process

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Role is the command's place in the process tree, which decides what an unhandled signal does.
type Role string

// Auto is PID1 where namespaces allow, else Child.
const (
	Auto  Role = "auto"
	PID1  Role = "pid1"
	Child Role = "child"
)

const (
	keeperName = "graceguard-keeper"
	// The keeper may lack the right to kill a process that has changed its user.
	stopLimit = 10 * time.Second
)

// Exit is how the command ended.
type Exit struct {
	Code int
	// Signal is set if a signal ended it.
	Signal syscall.Signal
	// AfterSignal is timed by the keeper, which both sends the signal and sees the exit.
	AfterSignal time.Duration
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return SignalName(e.Signal)
	}
	return fmt.Sprintf("exit code %d", e.Code)
}

// started is the first message on the keeper's stdout. An Exit is its second and last.
type started struct {
	Role    Role
	NotPID1 string
	Error   string
}

// Process is a running command.
type Process struct {
	Role Role
	// NotPID1 says why the command runs as a child although its role was Auto.
	NotPID1 string

	keeper  *exec.Cmd
	signals io.WriteCloser
	done    chan struct{}
	exit    Exit
}

// Start runs command with its stdout and stderr going to output. The caller must call Stop.
func Start(command []string, role Role, output io.Writer) (*Process, error) {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	keeper := &exec.Cmd{
		Path: self, Args: append([]string{keeperName, string(role), path}, command...),
		Stderr: output, SysProcAttr: ownSession(), WaitDelay: time.Second,
	}
	signals, signalsErr := keeper.StdinPipe()
	messages, messagesErr := keeper.StdoutPipe()
	if err := cmp.Or(signalsErr, messagesErr, keeper.Start()); err != nil {
		return nil, err
	}
	p := &Process{keeper: keeper, signals: signals, done: make(chan struct{})}

	var first started
	decoder := json.NewDecoder(messages)
	if err := decoder.Decode(&first); err != nil {
		first.Error = "its keeper ended early: " + err.Error()
	}
	go func() {
		defer close(p.done)
		if decoder.Decode(&p.exit) != nil {
			p.exit = Exit{Signal: syscall.SIGKILL}
		}
	}()
	if first.Error != "" {
		p.Stop()
		return nil, fmt.Errorf("cannot start %q: %s", command[0], first.Error)
	}
	p.Role, p.NotPID1 = first.Role, first.NotPID1
	return p, nil
}

// Signal sends signal to the command alone, not to its children.
func (p *Process) Signal(signal syscall.Signal) error {
	_, err := p.signals.Write([]byte{byte(signal)})
	return err
}

// Done is closed when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for the command to end.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// Stop kills what is left and returns when it is gone. It may be called again.
func (p *Process) Stop() {
	if p.signals.Close() != nil {
		return
	}
	giveUp := time.AfterFunc(stopLimit, func() { _ = p.keeper.Process.Kill() })
	defer giveUp.Stop()
	<-p.done
	_ = p.keeper.Wait() // The keeper's own status says nothing about the command.
}
