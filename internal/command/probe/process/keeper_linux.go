package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	// enterName is the name under which this program runs as PID 1 of the new namespaces, until it execs the command.
	enterName = "graceguard-pid1"
	enteredFD = 3
	// The code that shells give a command that cannot be executed.
	exitCannotExecute = 126
)

func init() {
	if len(os.Args) > 2 && os.Args[0] == enterName {
		fmt.Fprintf(os.Stderr, "cannot execute %s: %v\n", os.Args[1], enter(os.Args[1], os.Args[2:]))
		os.Exit(exitCannotExecute)
	}
}

func startAsPID1(path string, args []string) (*os.Process, error) {
	entered, theirEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer entered.Close()
	attributes := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS}
	args = append([]string{enterName, path}, args...)
	command, err := start("/proc/self/exe", args, attributes, theirEnd)
	if errors.Is(err, syscall.EPERM) {
		addUserNamespace(attributes)
		command, err = start("/proc/self/exe", args, attributes, theirEnd)
	}
	theirEnd.Close()
	if err != nil {
		return nil, fmt.Errorf("this user may not create a PID namespace (%w)", errors.Unwrap(err))
	}
	// The pipe closes at the exec. A signal before that would reach this program instead.
	_, _ = io.Copy(io.Discard, entered)
	return command, nil
}

// addUserNamespace lets any user make the other namespaces. The user keeps their own id in it.
func addUserNamespace(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}

// enter mounts a /proc that matches the new PIDs and becomes the command. It returns only on failure.
func enter(path string, args []string) error {
	syscall.CloseOnExec(enteredFD)
	// The mounts are made private first, so that the new /proc does not replace the host's. Where mounts are forbidden, the command
	// is still PID 1 and only tools like ps are misled.
	if unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") == nil {
		_ = unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}

func startAsChild(path string, args []string) (*os.Process, error) {
	// Orphans become the keeper's children, so that it finds those that daemonise.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	return start(path, args, &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL})
}

// killDescendants kills the keeper's children until it has none. The children of each killed process become the keeper's.
func killDescendants(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for options := syscall.WNOHANG; ; options = 0 {
		if _, err := syscall.Wait4(-1, nil, options, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
		all, _ := procfs.AllProcs()
		for _, candidate := range all {
			if stat, err := candidate.Stat(); err == nil && stat.PPID == os.Getpid() {
				_ = syscall.Kill(candidate.PID, syscall.SIGKILL)
			}
		}
	}
}
