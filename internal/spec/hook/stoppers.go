package hook

import (
	"path"
	"slices"
	"strings"
)

// stopCommands has, for each program that controls a server, the words that make it stop the server at once.
var stopCommands = map[string][]string{
	"caddy": {"stop"}, "catalina.sh": {"stop"}, "celery": {"shutdown"},
	"mariadb-admin": {"shutdown"}, "mysqladmin": {"shutdown"}, "nodetool": {"drain", "stopdaemon"},
	"pg_ctl": {"stop"}, "pg_ctlcluster": {"stop"}, "php": {"horizon:terminate", "octane:stop"}, "pumactl": {"stop", "halt"},
	"rabbitmq-upgrade": {"drain"}, "rabbitmqctl": {"stop_app", "stop", "shutdown"},
	"redis-cli": {"shutdown", "SHUTDOWN"}, "valkey-cli": {"shutdown", "SHUTDOWN"}, "supervisorctl": {"shutdown"},
}

// stopper follows the programs that tell a server to stop. Only a sure stop makes a hold exact.
func (e *evaluator) stopper(s state, argv []string) outcome {
	if o, ok := e.stock(s, argv); ok {
		return o
	}
	switch name, args := path.Base(argv[0]), argv[1:]; name {
	case "kill":
		return e.kill(s, argv)
	case "pkill", "killall":
		return e.killByName(s, args)
	case "curl", "wget":
		return e.request(s, name, args)
	case "nginx", "openresty":
		if follows(args, "-s", "quit", "stop") {
			e.noteSecondSignal(name)
			return succeeds(e.stopByName(s))
		}
	case "apachectl", "apache2ctl", "httpd":
		if follows(args, "-k", "graceful-stop", "stop") || slices.Equal(args, []string{"graceful-stop"}) {
			s = e.stopByName(s)
		}
	default:
		stops := slices.ContainsFunc(stopCommands[name], func(word string) bool { return slices.Contains(args, word) })
		namesHost := slices.ContainsFunc(args, func(arg string) bool { return hasPrefix(arg, "-h", "--host", "-n", "--node") })
		if stops && (!namesHost || slices.ContainsFunc(args, mentionsLocalhost)) {
			s = e.stopByName(s)
		}
	}
	return e.opaque(s)
}

func follows(args []string, option string, values ...string) bool {
	at := slices.Index(args, option)
	return at >= 0 && at+1 < len(args) && slices.Contains(values, args[at+1])
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func mentionsLocalhost(arg string) bool { return containsAny(arg, "localhost", "127.0.0.1") }

// request follows curl and wget.
func (e *evaluator) request(s state, program string, args []string) outcome {
	// Spring Boot's shutdown endpoint ignores a GET.
	posts := slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasSuffix(arg, "POST") || hasPrefix(arg, "-d", "--data", "--json", "--post-")
	})
	switch {
	case posts && slices.ContainsFunc(args, isOwnActuatorShutdown):
		s = e.stopByName(s)
	case !slices.ContainsFunc(args, onlyMarksUnready):
		s = s.disturbed()
	}
	limit := never
	if f := (flags{args: args}); program == "curl" && !slices.ContainsFunc(args, func(arg string) bool { return hasPrefix(arg, "--retry") }) {
		if maxTime := f.duration(0, "-m", "--max-time"); maxTime > 0 {
			// The limit applies to each URL.
			urls := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !hasPrefix(arg, "http://", "https://", "localhost", "127.0.0.1") })
			for limit = maxTime; len(urls) > 1 && limit < never-maxTime; urls = urls[1:] {
				limit += maxTime
			}
		}
	}
	s.jobs.least = 0
	return mayFail(s.within(limit))
}

func isOwnActuatorShutdown(url string) bool {
	return strings.HasSuffix(url, "/actuator/shutdown") && hasPrefix(strings.TrimPrefix(url, "http://"), "localhost:", "127.0.0.1:")
}

// onlyMarksUnready knows the endpoints of Envoy and Spring Cloud that turn new traffic away while the server serves on.
func onlyMarksUnready(url string) bool {
	return containsAny(url, "/healthcheck/fail", "/healthcheck/ok", "/service-registry", "/serviceregistry")
}
