package runtimes

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/podenv"
	"graceguard.io/graceguard/internal/spec/shell"
)

// Shutdown is what an app's own settings say about the time after its stop signal.
type Shutdown struct {
	// Runtime is empty for an app that no row of the table recognises.
	Runtime string
	// Wait is how long the app goes on serving after the signal. Timeout limits the drain that follows.
	Wait, Timeout Timeout
	// WaitIsSure says that nothing out of sight can keep Wait from having effect. Only then may it stand in for a hold.
	WaitIsSure bool
}

// The runtimes that have a rule of their own.
const (
	SpringBoot = "Spring Boot"
	Gunicorn   = "gunicorn"
	Uvicorn    = "uvicorn"
	DotNet     = ".NET"
)

// NodeJS has no row, since it has no shutdown settings.
const NodeJS = "Node.js"

var recipes = map[string]string{SpringBoot: "spring-boot", Gunicorn: "gunicorn-and-uvicorn", Uvicorn: "gunicorn-and-uvicorn", NodeJS: "nodejs"}

// SeeRecipe ends a message with the place of a runtime's recipe for a clean shutdown. It is empty for a runtime that has none.
func SeeRecipe(runtime string) string {
	if anchor, found := recipes[runtime]; found {
		return " (docs/runtimes.md#" + anchor + " has the recipe)"
	}
	return ""
}

// row reads one runtime's settings. Each reader must be quick, and allocate nothing, for a container of another runtime.
type row struct {
	runtime       string
	wait, timeout func(*corev1.Container) Timeout
	// obeysWait says that the program surely reads the wait that the spec shows. Without it, no wait is sure.
	obeysWait func(*corev1.Container) bool
}

// table has a row for each runtime whose shutdown settings can be read from a container's spec.
var table = []row{
	{runtime: SpringBoot, timeout: springPhaseTimeout},
	{runtime: Gunicorn, timeout: (&option{
		name: "gunicorn's --graceful-timeout", parse: wholeSeconds, program: "gunicorn", flags: []string{"--graceful-timeout"},
		flagVariables: []string{"GUNICORN_CMD_ARGS"}, byDefault: "30", configFlags: []string{"-c", "--config"},
	}).read},
	{runtime: Uvicorn, timeout: (&option{
		name: "uvicorn's --timeout-graceful-shutdown", parse: wholeSeconds,
		flags: []string{"--timeout-graceful-shutdown"}, variables: []string{"UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN"},
	}).read},
	// The default is left out, since .NET apps mostly set the timeout in code.
	{runtime: DotNet, timeout: (&option{
		name: ".NET's shutdownTimeoutSeconds", parse: wholeSeconds,
		flags: []string{"--shutdownTimeoutSeconds"}, variables: []string{"DOTNET_SHUTDOWNTIMEOUTSECONDS", "ASPNETCORE_SHUTDOWNTIMEOUTSECONDS"},
	}).read},
	{runtime: "Sidekiq", timeout: (&option{
		name: "Sidekiq's --timeout", parse: wholeSeconds, program: "sidekiq", flags: []string{"-t", "--timeout"},
		byDefault: "25", configFlags: []string{"-C", "--config"},
	}).read},
	// Puma limits the drain only in cluster mode, and only its config file can change that limit.
	{runtime: "Puma", timeout: (&option{
		name: "Puma's worker_shutdown_timeout", parse: wholeSeconds, program: "puma", when: hasPumaWorkers,
		byDefault: "30", configFlags: []string{"-C", "--config"},
	}).read},
	// Celery waits for its tasks without a limit, unless it is told to take SIGTERM for SIGQUIT.
	{runtime: "Celery", timeout: (&option{
		name: "Celery's worker_soft_shutdown_timeout", parse: wholeSeconds, program: "celery",
		when: func(c *corev1.Container) bool { return fromEnv(c, "REMAP_SIGTERM").text == "SIGQUIT" }, byDefault: "0", configFlags: []string{"--config"},
	}).read},
	// Quarkus waits only if the image was built with quarkus.shutdown.delay-enabled, which no spec can turn on or prove.
	{runtime: "Quarkus", wait: quarkusOption("quarkus.shutdown.delay").read, timeout: quarkusOption("quarkus.shutdown.timeout").read},
	{
		runtime: "Traefik", obeysWait: traefikReadsTheSpec,
		wait:    func(c *corev1.Container) Timeout { wait, _ := readTraefik(c); return wait },
		timeout: func(c *corev1.Container) Timeout { _, timeout := readTraefik(c); return timeout },
	},
	{runtime: "HAProxy Ingress", obeysWait: isHAProxyIngress, timeout: haproxyIngressTimeout, wait: (&option{
		name: "HAProxy Ingress's --wait-before-shutdown", parse: ParseDuration, flags: []string{"--wait-before-shutdown"},
	}).read},
	{runtime: "Dapr", obeysWait: func(c *corev1.Container) bool { return mentions(c, "daprd") }, wait: (&option{
		name: "Dapr's block-shutdown-duration", parse: ParseDuration, flags: []string{"--dapr-block-shutdown-duration"},
	}).read},
	// The stock hook of ingress-nginx sends the signal itself, and the wait then counts as part of that hook.
	{runtime: "ingress-nginx", obeysWait: isIngressNginx, wait: (&option{
		name: "ingress-nginx's --shutdown-grace-period", parse: wholeSeconds, flags: []string{"--shutdown-grace-period"},
		when: func(c *corev1.Container) bool { return isIngressNginx(c) && !hookMentions(c, "wait-shutdown") },
	}).read},
}

func hasPumaWorkers(c *corev1.Container) bool {
	workers := cmp.Or(flagValue(commandLine(c), "-w", "--workers"), fromEnv(c, "WEB_CONCURRENCY"))
	return workers.found() && workers.text != "0"
}

// quarkusOption reads a property from a -D flag or from the variable that is named after it.
func quarkusOption(property string) *option {
	return &option{
		name: property, parse: ParseDuration, flags: []string{"-D" + property},
		flagVariables: []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS", "JAVA_OPTS_APPEND"},
		variables:     []string{strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(property))},
	}
}

func isIngressNginx(c *corev1.Container) bool { return mentions(c, "nginx-ingress-controller") }

// startsAsWritten says that the program gets the very words that the spec shows, and then the usual stop signal.
// A script may choose between commands, and a hidden word may be a flag that overrides another.
func startsAsWritten(c *corev1.Container) bool {
	words := slices.Concat(c.Command, c.Args)
	if len(words) > maxWords || c.Lifecycle != nil && c.Lifecycle.StopSignal != nil && *c.Lifecycle.StopSignal != corev1.SIGTERM {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool {
		flag, _, _ := strings.Cut(podenv.Expand(word, c.Env), "=")
		return shell.Is(word) || !podenv.Known(flag)
	})
}

func hookMentions(c *corev1.Container, word string) bool {
	hooks := c.Lifecycle
	return hooks != nil && hooks.PreStop != nil && hooks.PreStop.Exec != nil && mentions(&corev1.Container{Command: hooks.PreStop.Exec.Command}, word)
}

// Read finds a container's runtime. One whose settings are written out wins over one that only has its defaults.
func Read(c *corev1.Container) (found Shutdown) {
	for _, row := range table {
		shutdown := Shutdown{Runtime: row.runtime}
		if row.wait != nil {
			shutdown.Wait = row.wait(c)
		}
		if row.timeout != nil {
			shutdown.Timeout = row.timeout(c)
		}
		if shutdown.Wait.Written() || shutdown.Timeout.Written() {
			shutdown.WaitIsSure = shutdown.Wait.Written() && row.obeysWait != nil && startsAsWritten(c) && row.obeysWait(c)
			return shutdown
		}
		if shutdown.Timeout.Found && found.Runtime == "" {
			found = shutdown
		}
	}
	return found
}

// TimeoutOf reads one runtime's timeout. A container may show two, as with uvicorn workers under gunicorn.
func TimeoutOf(runtime string, c *corev1.Container) Timeout {
	return table[slices.IndexFunc(table, func(r row) bool { return r.runtime == runtime })].timeout(c)
}
