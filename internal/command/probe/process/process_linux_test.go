package process

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

const (
	callerArgument = "test-caller"
	nobody         = 65534
	// family leaves a child, and a daemon with a child of its own. All ignore SIGTERM.
	family = `trap '' TERM; sleep 600 & (setsid sh -c 'sleep 600 & echo up; wait' &); `
)

// TestMain doubles as a caller that can be killed or run as another user: test-caller ROLE SCRIPT.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == callerArgument {
		p, err := Start([]string{"sh", "-c", os.Args[3]}, Role(os.Args[2]), os.Stdout)
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		p.Exit()
		p.Stop()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// marked lists the live processes that have mark in their environment.
func marked(mark string) []procfs.Proc {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		environment, _ := p.Environ()
		return !slices.Contains(environment, mark)
	})
}

func TestNothingOutlivesTheCaller(t *testing.T) {
	ends := map[string]struct {
		script string
		end    func(caller *exec.Cmd, gate string) error
	}{
		"Ctrl-C":       {"wait", func(caller *exec.Cmd, _ string) error { return syscall.Kill(-caller.Process.Pid, syscall.SIGINT) }},
		"SIGKILL":      {"wait", func(caller *exec.Cmd, _ string) error { return syscall.Kill(-caller.Process.Pid, syscall.SIGKILL) }},
		"its own exit": {`read -r line <"$GATE"`, func(_ *exec.Cmd, gate string) error { return os.WriteFile(gate, nil, 0) }},
	}
	for _, role := range []Role{PID1, Child} {
		for name, c := range ends {
			t.Run(string(role)+"/"+name, func(t *testing.T) {
				mark, path := "MARK="+rand.Text(), filepath.Join(t.TempDir(), "gate")
				check(t, syscall.Mkfifo(path, 0o600))
				caller := exec.Command(os.Args[0], callerArgument, string(role), family+c.script)
				caller.Env, caller.SysProcAttr = append(os.Environ(), mark, "GATE="+path), ownSession()
				output, err := caller.StdoutPipe()
				check(t, err)
				check(t, caller.Start())
				if line, _ := bufio.NewReader(output).ReadString('\n'); line != "up\n" || len(marked(mark)) < 4 {
					t.Errorf("the command printed %q and has %d processes", line, len(marked(mark)))
				}
				check(t, c.end(caller, path))
				_ = caller.Wait()
				for limit := time.Now().Add(time.Minute); len(marked(mark)) > 0; time.Sleep(10 * time.Millisecond) {
					if time.Now().After(limit) {
						t.Fatalf("still running: %v", marked(mark))
					}
				}
			})
		}
	}
}

func TestOnlyAChildDiesOfAnUnhandledSignal(t *testing.T) {
	for role, want := range map[Role]syscall.Signal{PID1: syscall.SIGKILL, Child: syscall.SIGTERM} {
		t.Run(string(role), func(t *testing.T) {
			p, err := Start([]string{"sleep", "600"}, role, io.Discard)
			check(t, err)
			check(t, p.Signal(syscall.SIGTERM))
			p.Stop()
			if p.Role != role || p.Exit().Signal != want {
				t.Errorf("as %s it ended by %s, want %s", p.Role, p.Exit(), SignalName(want))
			}
		})
	}
}

func TestPID1WithoutRoot(t *testing.T) {
	user, as := os.Geteuid(), &syscall.SysProcAttr{}
	if user == 0 {
		user, as.Credential = nobody, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	// The test binary's own folder is private.
	dir, err := os.MkdirTemp("", "graceguard-")
	check(t, err)
	defer os.RemoveAll(dir)
	program, err := os.ReadFile(os.Args[0])
	check(t, err)
	check(t, os.Chmod(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "caller"), program, 0o755))

	caller := exec.Command(filepath.Join(dir, "caller"), callerArgument, string(Auto), `echo $$ $(id -u) $(cat /proc/1/comm) $(grep CapEff /proc/1/status)`)
	caller.SysProcAttr, caller.Dir = as, dir
	got, err := caller.CombinedOutput()
	if want := fmt.Sprintf("1 %d sh CapEff: 0000000000000000\n", user); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWithoutNamespaces(t *testing.T) {
	for role, want := range map[Role]string{Auto: "a child", PID1: "it cannot be PID 1"} {
		// The limit belongs to the user namespace that unshare makes, not to the machine.
		got, _ := exec.Command("unshare", "--user", "--map-root-user", "sh", "-c",
			`echo 0 >/proc/sys/user/max_pid_namespaces && echo limited && exec "$@"`, "-",
			os.Args[0], callerArgument, string(role), `[ $$ = 1 ] || echo a child`).CombinedOutput()
		if !strings.HasPrefix(string(got), "limited") {
			t.Fatalf("cannot forbid namespaces: %s", got)
		}
		if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %q, want %q", role, got, want)
		}
	}
}

func TestParseSignal(t *testing.T) {
	for text, want := range map[string]syscall.Signal{
		"SIGQUIT": syscall.SIGQUIT, "winch": syscall.SIGWINCH, "15": syscall.SIGTERM,
		"": 0, "0": 0, "-9": 0, "9": 0, "STOP": 0, "271": 0, "SIGNOPE": 0,
	} {
		if got, err := ParseSignal(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
