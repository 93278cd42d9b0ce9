package runtimes

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const traefikDefaultTimeout = 10 * time.Second

// readTraefik sums up the entry points, which each have their own wait and timeout. Traefik serves in full until
// the shortest wait ends, and has drained when the slowest entry point has.
func readTraefik(c *corev1.Container) (wait, timeout Timeout) {
	entryPoints := traefikEntryPoints(c)
	if entryPoints == nil {
		return wait, timeout
	}
	var end time.Duration
	for _, name := range slices.Sorted(maps.Keys(entryPoints)) {
		own := entryPoints[name]
		ownWait := own.wait.duration(c, "Traefik's requestAcceptGraceTimeout", ParseDuration)
		ownTimeout := own.timeout.duration(c, "Traefik's graceTimeOut", ParseDuration)
		if !own.timeout.found() {
			// Whoever sets a wait here configures Traefik here, so no file changes the default.
			ownTimeout = Timeout{Found: true, Duration: traefikDefaultTimeout, Setting: "Traefik's graceTimeOut", Place: own.first.place(c), IsDefault: !ownWait.Found}
		}
		// These entry points serve only Traefik's dashboard, metrics and health.
		internal := slices.Contains([]string{"traefik", "metrics", "ping"}, name)
		if !internal && (wait.Setting == "" || ownWait.Duration < wait.Duration) {
			wait = ownWait
		}
		if ownEnd := ownWait.Duration + ownTimeout.Duration; (!internal || ownTimeout.Written()) && ownEnd >= end {
			end, timeout = ownEnd, ownTimeout
		}
	}
	timeout.Duration = max(end-wait.Duration, 0)
	return wait, timeout
}

type entryPoint struct{ first, wait, timeout setting }

// traefikEntryPoints reads flags or else environment variables. Traefik uses only the first source that it finds:
// a file, then flags, however few, then the environment.
func traefikEntryPoints(c *corev1.Container) map[string]entryPoint {
	var entryPoints map[string]entryPoint
	add := func(key string, value setting) {
		name, field, _ := strings.Cut(key, ".")
		own := entryPoints[name]
		switch field {
		case "transport.lifecycle.requestacceptgracetimeout":
			own.wait = value
		case "transport.lifecycle.gracetimeout":
			own.timeout = value
		}
		if !own.first.found() {
			own.first = value
		}
		if entryPoints == nil {
			entryPoints = map[string]entryPoint{}
		}
		entryPoints[name] = own
	}
	if argumentsShow(c, "entrypoints.") {
		words := commandLine(c)
		for i, word := range words {
			flag, _, _ := strings.Cut(word.text, "=")
			if key, ok := strings.CutPrefix(strings.ToLower(flag), "--entrypoints."); ok {
				add(key, flagValue(words[i:min(i+2, len(words))], flag))
			}
		}
	} else if !mentions(c, "--") {
		for i := range c.Env[:min(len(c.Env), maxWords)] {
			if key, ok := strings.CutPrefix(c.Env[i].Name, "TRAEFIK_ENTRYPOINTS_"); ok {
				add(strings.ToLower(strings.ReplaceAll(key, "_", ".")), fromEnv(c, c.Env[i].Name))
			}
		}
	}
	if entryPoints != nil && argumentsShow(c, "configfile") {
		return nil
	}
	return entryPoints
}

// traefikImages are the endings of the project's own image names. Any other image may hold a config file.
var traefikImages = []string{"/docker.io/traefik", "/library/traefik", "/traefik/traefik", "/rancher/mirrored-library-traefik"}

// traefikReadsTheSpec says that no config file hides the spec's settings, and that no source out of sight adds an entry point.
// Traefik looks for a file in /etc/traefik, $XDG_CONFIG_HOME, $HOME/.config and the working directory, with no flag that says so.
func traefikReadsTheSpec(c *corev1.Container) bool {
	image, _, _ := strings.Cut(c.Image, "@")
	registry, name := path.Split(image)
	name, _, _ = strings.Cut(name, ":")
	isStock := registry+name == "traefik" ||
		slices.ContainsFunc(traefikImages, func(ending string) bool { return strings.HasSuffix("/"+registry+name, ending) })
	movesTheSearch := c.WorkingDir != "" || len(c.EnvFrom) > 0 || fromEnv(c, "HOME").found() || fromEnv(c, "XDG_CONFIG_HOME").found()
	return isStock && !movesTheSearch && !slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool {
		at := path.Clean("/" + mount.MountPath)
		return strings.HasPrefix(path.Base(at), "traefik.") || path.Base(at) == ".config" || slices.Contains([]string{"/", "/etc", "/etc/traefik", "/root"}, at)
	})
}

// LooksForConfigFiles says that the settings of an image's program depend on the container's mounts, working directory and envFrom.
func LooksForConfigFiles(image string) bool { return strings.Contains(image, "traefik") }
