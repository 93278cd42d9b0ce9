package runtimes_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"graceguard.io/graceguard/internal/spec/runtimes"
)

// container reads "NAME=value|NAME=value -- command|words -- args|words".
func container(text string) *corev1.Container {
	var lists [3][]string
	for i, part := range strings.SplitN(text, " -- ", 3) {
		if part != "" {
			lists[i] = strings.Split(part, "|")
		}
	}
	c := &corev1.Container{Command: lists[1], Args: lists[2]}
	for _, variable := range lists[0] {
		name, value, _ := strings.Cut(variable, "=")
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return c
}

func phaseTimeout(c *corev1.Container) (runtimes.Timeout, bool) {
	timeout, _ := runtimes.ReadSpring(c, "phase").Duration(runtimes.SpringPhaseTimeout)
	return timeout, timeout.Found
}

func timeoutOf(runtime string) func(*corev1.Container) (runtimes.Timeout, bool) {
	return func(c *corev1.Container) (runtimes.Timeout, bool) {
		shutdown := runtimes.Read(c)
		return shutdown.Timeout, shutdown.Runtime == runtime && shutdown.Timeout.Found
	}
}

func istio(c *corev1.Container) (runtimes.Timeout, bool) {
	return runtimes.Istio(map[string]string{runtimes.IstioConfig: strings.Join(c.Args, "\n")}, c), true
}

const (
	phase    = runtimes.SpringPhaseTimeout
	phaseEnv = "SPRING_LIFECYCLE_TIMEOUT_PER_SHUTDOWN_PHASE="
)

var timeouts = []struct {
	read  func(*corev1.Container) (runtimes.Timeout, bool)
	cases map[string]string
}{
	{phaseTimeout, map[string]string{
		phaseEnv + "25s": "25s env.0.value", phaseEnv + "30": "30ms env.0.value", phaseEnv + "1M": "1m0s env.0.value",
		phaseEnv + "PT1M5S": "1m5s env.0.value", phaseEnv + "1d": "",
		phaseEnv + "1m30s": "", phaseEnv + "1.5s": "", phaseEnv + "$(ELSEWHERE)": "", phaseEnv + "PT": "",
		"W=9s|" + phaseEnv + "$(W)":                                                                                "9s env.1.value",
		"spring_lifecycle_timeoutpershutdownphase=2s|" + phaseEnv + "3s":                                           "2s env.0.value",
		phaseEnv + "1s|JAVA_TOOL_OPTIONS=-Xmx1g -D" + phase + "=2s":                                                "2s env.1.value",
		"JAVA_OPTS=-D" + phase + "=2s -- java|-D" + phase + "=3s|-jar|a.jar":                                       "3s command.1",
		" -- java|-jar|a.jar|-D" + phase + "=3s":                                                                   "",
		`SPRING_APPLICATION_JSON={"spring":{"lifecycle.timeoutPerShutdownPhase":"4s"}} -- java|-D` + phase + "=3s": "4s env.0.value",
		`SPRING_APPLICATION_JSON={"` + phase + `":40}`:                                                             "40ms env.0.value",
		`SPRING_APPLICATION_JSON={"` + phase + `":"4s"} --  -- --` + phase + "=5s":                                 "5s args.0",
		"WAIT=6s -- sh|-c -- exec java -jar a.jar --" + phase + "=$WAIT":                                           "6s args.0",
		phaseEnv + "1s -- sh|-c|exec java -jar a.jar --" + phase + "=$UNSEEN":                                      "",
		"APP_OPTS=-D" + phase + "=7s -- tini|--|sh|-c|exec java $APP_OPTS -jar a.jar":                              "7s command.4",
		" -- sh|-c|# --" + phase + "=1s\njava -jar a.jar":                                                          "",
	}},
	{timeoutOf(runtimes.Gunicorn), map[string]string{
		" -- gunicorn|--graceful-timeout|20|app":                              "20s command.2",
		"GUNICORN_CMD_ARGS=-w 2 --graceful-timeout=10":                        "10s env.0.value",
		"GUNICORN_CMD_ARGS=--graceful-timeout 10 --  -- --graceful-timeout=9": "9s args.0",
		"T=8 -- sh|-c|migrate && exec gunicorn --graceful-timeout $T app":     "8s command.2",
		" -- /venv/bin/gunicorn|--timeout|5|app":                              "30s command.0",
		" -- gunicorn|-c|conf.py|app":                                         "",
		" -- other|--graceful-timeout|5":                                      "",
	}},
	{timeoutOf(runtimes.Uvicorn), map[string]string{
		"UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN=5":                                             "5s env.0.value",
		"UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN=5 -- uvicorn -- --timeout-graceful-shutdown|6": "6s args.1",
		" -- uvicorn|app": "",
	}},
	{timeoutOf(runtimes.DotNet), map[string]string{
		"DOTNET_ShutdownTimeoutSeconds=5": "5s env.0.value", "ASPNETCORE_SHUTDOWNTIMEOUTSECONDS=6": "6s env.0.value",
		"A=1 -- dotnet -- --shutdownTimeoutSeconds=7": "7s args.0", "DOTNET_SHUTDOWNTIMEOUTSECONDS=5s": "",
	}},
	{istio, map[string]string{
		"": "5s ", " --  -- terminationDrainDuration: 1m": "1m0s ", " --  -- terminationDrainDuration: [": "5s ",
		`PROXY_CONFIG={"terminationDrainDuration":"40s"}`:                                             "40s env.0.value",
		"EXIT_ON_ZERO_ACTIVE_CONNECTIONS=true --  -- terminationDrainDuration: 1m":                    "5s ",
		" --  -- proxyMetadata:|  EXIT_ON_ZERO_ACTIVE_CONNECTIONS: true|  MINIMUM_DRAIN_DURATION: 9s": "9s ",
	}},
}

func TestTimeouts(t *testing.T) {
	for _, runtime := range timeouts {
		for spec, want := range runtime.cases {
			got := ""
			if timeout, found := runtime.read(container(spec)); found {
				got = fmt.Sprint(timeout.Duration, " ", strings.Join(timeout.Path, "."))
			}
			if got != want {
				t.Errorf("%q: got %q, want %q", spec, got, want)
			}
		}
	}
}

func TestRead(t *testing.T) {
	const web, secure = "--entryPoints.web.transport.lifeCycle.", "--entrypoints.websecure.transport.lifecycle."
	for spec, want := range map[string]string{
		" -- bundle|exec|sidekiq|-t|600":                                                            "Sidekiq - 10m0s",
		" -- sh|-c|exec bin/sidekiq -t90 -q mail":                                                   "Sidekiq - 1m30s",
		" -- bundle|exec|sidekiq":                                                                   "Sidekiq - 25s by default",
		" -- sidekiq|-C|config/jobs.yml":                                                            " - -",
		" -- docker|run|-t|5":                                                                       " - -",
		"WEB_CONCURRENCY=2 -- bundle|exec|puma":                                                     "Puma - 30s by default",
		" -- puma|-t|5":                                                                             " - -",
		" -- celery|worker":                                                                         " - -",
		"REMAP_SIGTERM=SIGQUIT -- celery|worker":                                                    "Celery - 0s by default",
		"SERVER_SHUTDOWN=graceful":                                                                  "Spring Boot - 30s by default",
		"SPRING_PROFILES_ACTIVE=prod":                                                               "Spring Boot - 30s by default",
		"SPRING_PROFILES_ACTIVE=a|SERVER_SHUTDOWN=immediate":                                        " - -",
		"QUARKUS_SHUTDOWN_TIMEOUT=PT20S|QUARKUS_SHUTDOWN_DELAY=9":                                   "Quarkus 9s 20s",
		"QUARKUS_SHUTDOWN_DELAY=9|JAVA_OPTS=-Dquarkus.shutdown.delay-enabled=true":                  "Quarkus 9s -",
		" --  -- --wait-before-shutdown=40|--shutdown-timeout|1m":                                   "HAProxy Ingress 40s 1m0s",
		" --  -- --wait-before-shutdown=4|--master-worker|--shutdown-timeout=1m":                    "HAProxy Ingress 4s 20s by default",
		" --  -- --wait-before-shutdown=4|--haproxy-grace-period=50s|--shutdown-timeout=1m":         "HAProxy Ingress 4s 50s",
		" --  -- --wait-before-shutdown=4|--master-worker|--master-socket=/s|--shutdown-timeout=1m": "HAProxy Ingress 4s 1m0s",
		" -- app|--shutdown-timeout=1m":                                                             " - -",
		" --  -- /nginx-ingress-controller|--shutdown-grace-period=65":                              "ingress-nginx 1m5s -",

		" --  -- --entryPoints.web.address=:80": "Traefik - 10s by default",
		" --  -- " + web + "requestAcceptGraceTimeout=70s|" + web + "graceTimeOut|30|--entryPoints.metrics.address=:9100": "Traefik 1m10s 30s",
		" --  -- " + web + "requestAcceptGraceTimeout=70|" + secure + "requestacceptgracetimeout=40s":                     "Traefik 40s 40s",
		" --  -- " + web + "requestAcceptGraceTimeout=70|--entryPoints.websecure.address=:443":                            "Traefik - 1m20s",
		" --  -- " + web + "requestAcceptGraceTimeout=70|--configFile=/traefik.yaml":                                      " - -",
		"TRAEFIK_ENTRYPOINTS_WEB_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT=5":                                         "Traefik 5s 10s",
	} {
		shutdown := runtimes.Read(container(spec))
		got := shutdown.Runtime
		for _, timeout := range []runtimes.Timeout{shutdown.Wait, shutdown.Timeout} {
			switch {
			case !timeout.Found:
				got += " -"
			case timeout.IsDefault:
				got += fmt.Sprint(" ", timeout.Duration, " by default")
			default:
				got += fmt.Sprint(" ", timeout.Duration)
			}
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", spec, got, want)
		}
	}
}

func TestOnlyAWaitThatHasEffectIsSure(t *testing.T) {
	const (
		flag     = " --  -- --entrypoints.web.transport.lifecycle.requestacceptgracetimeout=40s"
		variable = "TRAEFIK_ENTRYPOINTS_WEB_TRANSPORT_LIFECYCLE_REQUESTACCEPTGRACETIMEOUT=40s"
		nginx    = " --  -- /nginx-ingress-controller|--shutdown-grace-period=40"
	)
	mount := func(path string) func(*corev1.Container) {
		return func(c *corev1.Container) { c.VolumeMounts = []corev1.VolumeMount{{MountPath: path}} }
	}
	for name, test := range map[string]struct {
		image, spec string
		change      func(*corev1.Container)
		want        string
	}{
		"Quarkus's flag at run time": {"orders", "QUARKUS_SHUTDOWN_DELAY_ENABLED=true|QUARKUS_SHUTDOWN_DELAY=40s", nil, "unsure"},
		"Quarkus's flag unseen":      {"orders", "QUARKUS_SHUTDOWN_DELAY=40s", nil, "unsure"},
		"Traefik's flags":            {"traefik:v3.5", flag, nil, "sure"},
		"Traefik's chart":            {"docker.io/traefik:v3.5@sha256:00", flag, mount("/data"), "sure"},
		"Traefik's variables":        {"mirror.example.com:5000/library/traefik", variable, nil, "sure"},
		"a flag hides variables":     {"traefik", variable + " --  -- --providers.kubernetesingress", nil, "none"},
		"a mounted file":             {"traefik", flag, mount("/etc/traefik/traefik.yml"), "unsure"},
		"a mounted folder":           {"traefik", flag, mount("/etc/traefik/"), "unsure"},
		"a file in the root":         {"traefik", flag, mount("/traefik.toml"), "unsure"},
		"a file in the home":         {"traefik", flag, mount("/root/.config"), "unsure"},
		"a folder of routes":         {"traefik", flag, mount("/etc/traefik/dynamic"), "sure"},
		"another image":              {"example.com/edge/traefik:1", flag, nil, "unsure"},
		"a working directory":        {"traefik", flag, func(c *corev1.Container) { c.WorkingDir = "/config" }, "unsure"},
		"envFrom":                    {"traefik", variable, func(c *corev1.Container) { c.EnvFrom = make([]corev1.EnvFromSource, 1) }, "unsure"},
		"a hidden flag":              {"traefik", flag + "|$(MORE)", nil, "unsure"},
		"HAProxy Ingress":            {"quay.io/jcmoraisjr/haproxy-ingress", " --  -- --wait-before-shutdown=40", nil, "sure"},
		"its flag in another app":    {"orders", " --  -- --wait-before-shutdown=40", nil, "unsure"},
		"ingress-nginx":              {"controller", nginx + "|--publish-service=$(POD_NAMESPACE)/edge", nil, "sure"},
		"a script":                   {"controller", " -- sh|-c|test -f /a && exec /nginx-ingress-controller --shutdown-grace-period=40", nil, "unsure"},
		"another signal":             {"controller", nginx, func(c *corev1.Container) { c.Lifecycle = &corev1.Lifecycle{StopSignal: new(corev1.SIGQUIT)} }, "unsure"},
	} {
		c := container(test.spec)
		if c.Image = test.image; test.change != nil {
			test.change(c)
		}
		got := "none"
		if shutdown := runtimes.Read(c); shutdown.WaitIsSure {
			got = "sure"
		} else if shutdown.Wait.Found {
			got = "unsure"
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestPackageManagerAsParent(t *testing.T) {
	for command, want := range map[string]string{
		"npm|start": "npm", " -- yarn|start": "yarn", "/usr/local/bin/pnpm|exec|next": "pnpm", "/sbin/tini|--|npm|run|serve": "npm",
		"sh|-c|npm run migrate && exec npm start": "npm", "sh|-c|npm run migrate && exec node app.js": "",
		"env|NODE_ENV=production|npm|start": "npm", "env|RUNNER=/bin/npm|node|app.js": "",
		"node|node_modules/npm/app.js": "", "dumb-init|npm|start": "", "sh|-c|npm run migrate; node app.js": "",
	} {
		got, found := runtimes.PackageManagerAsParent(container(" -- " + command))
		if found != (want != "") || found && got.Name != want {
			t.Errorf("%q: got %+v, %v", command, got, found)
		}
	}
	if _, found := runtimes.PackageManagerAsParent(&corev1.Container{Image: "node:22-alpine", Command: []string{"npm", "start"}}); found {
		t.Error("npm passes the signal on where sh is BusyBox")
	}
}

func TestAnUnknownAppCostsNoAllocation(t *testing.T) {
	c := container("PORT=8080|LOG_LEVEL=info|JAVA_OPTS=-Xmx1g -Dfile.encoding=UTF-8 -- /app/server -- --listen=:8080|-t|5")
	if allocations := testing.AllocsPerRun(10, func() { runtimes.Read(c) }); allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func TestShellAsParent(t *testing.T) {
	for command, want := range map[string]bool{
		"/bin/sh|-c|node app.js": true, "sh|-ec -- cd /app && npm start": true, "bash|-c|app; true": true,
		"bash|-c|exec 2>&1; app; true": true, "sh|-c|# exec is not used\napp": true,
		"bash|-c|migrate && app": false, "dash|-c|migrate && app": true, "bash|-c|app && echo done": true, "bash|-c|cd /app; app": true,
		"bash|-c|node app.js": false, "ash|-c|app": false, "sh|-c|exec app": false, "sh|-c|migrate && exec app": false,
		"sh|-c|if x; then exec a; else exec b; fi": false, "sh|-c|app & trap 'kill $!' TERM; wait": false,
		"sh|/start.sh": false, "sh|-c|$(START)": false, "sh|-c|cd /app; . ./start.sh": false, "tini|--|app": false, "sh": false,
	} {
		if _, got := runtimes.ShellAsParent(container(" -- " + command)); got != want {
			t.Errorf("%q: got %v", command, got)
		}
	}
	piped := &corev1.Container{Command: []string{"bash", "-c", "exec app | tee log"}}
	if _, got := runtimes.ShellAsParent(piped); !got {
		t.Error("an exec in a pipeline does not replace the shell")
	}
}

func FuzzSettings(f *testing.F) {
	for _, runtime := range timeouts {
		for spec := range runtime.cases {
			f.Add(spec)
		}
	}
	f.Fuzz(func(t *testing.T, spec string) {
		runtimes.ShellAsParent(container(spec))
		runtimes.PackageManagerAsParent(container(spec))
		for _, runtime := range timeouts {
			if timeout, found := runtime.read(container(spec)); found && (timeout.Duration < 0 || timeout.Source == "") {
				t.Errorf("got %+v", timeout)
			}
		}
	})
}
