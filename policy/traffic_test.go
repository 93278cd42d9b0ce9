package policy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func inFleet(grace int64, containers ...corev1.Container) Input {
	return template("", grace, containers...).within("enforce", "dereg-delay=30")
}

func alone(in *Input) { in.OnlyReplica = true }

func TestSignsOfTraffic(t *testing.T) {
	probed := func(c corev1.Container, handler corev1.ProbeHandler) corev1.Container {
		c.ReadinessProbe = &corev1.Probe{ProbeHandler: handler}
		return c
	}
	get := func(port string) corev1.ProbeHandler {
		return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.Parse(port)}}
	}
	app := bare("app")
	operator := listening(app, "http-metrics=9090", "healthz=8081", "pprof=6060")
	proxy := probed(listening(bare("istio-proxy"), "15090"), get("15021"))
	for name, c := range map[string]struct {
		in   Input
		want Traffic
	}{
		"nothing":                   {inFleet(30), NoTraffic},
		"a port":                    {inFleet(30, web), Served},
		"a Service":                 {inFleet(30).behindService("80"), Served},
		"a Service with no port":    {inFleet(30).behindService(), Served},
		"hostNetwork":               {inFleet(30).with(func(in *Input) { in.Pod.Spec.HostNetwork = true }), Served},
		"an HTTP probe":             {inFleet(30, probed(app, get("8080"))), Served},
		"a TCP probe":               {inFleet(30, probed(app, corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{}})), Served},
		"a gRPC probe":              {inFleet(30, probed(app, corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 50051}})), Served},
		"an exec probe":             {inFleet(30, probed(app, corev1.ProbeHandler{Exec: &corev1.ExecAction{}})), NoTraffic},
		"telemetry ports":           {inFleet(30, operator), NoTraffic},
		"probed by name":            {inFleet(30, probed(operator, get("healthz"))), NoTraffic},
		"probed by number":          {inFleet(30, probed(operator, get("8081"))), NoTraffic},
		"a Service for scrapes":     {inFleet(30, operator).behindService("metrics=80", "https=http-metrics", "9090"), NoTraffic},
		"scrapes and requests":      {inFleet(30, operator).behindService("metrics=80", "http=8080"), Served},
		"names that only look so":   {inFleet(30, listening(app, "promo=1", "statsd=2")), Served},
		"an API about health":       {inFleet(30, listening(app, "health-api=80")), Served},
		"metrics that it takes":     {inFleet(30, listening(app, "otlp-metrics=4317")), Served},
		"an API's own metrics":      {inFleet(30, listening(app, "api-metrics=9090")), NoTraffic},
		"behind an Ingress":         {inFleet(30, operator).behindService("9090").with(func(in *Input) { in.Routes[0].IngressClasses = []string{"nginx"} }), Served},
		"behind a load balancer":    {inFleet(30, operator).behindService("9090").with(func(in *Input) { in.Routes = append(in.Routes, Route{Balancer: NLB}) }), Served},
		"a meshed worker":           {inFleet(30, app, proxy), NoTraffic},
		"a native mesh":             {inFleet(30, app, native(proxy)), NoTraffic},
		"an exporter's port":        {inFleet(30, app, listening(bare("exporter"), "9121")), NoTraffic},
		"a native front":            {inFleet(30, app, native(listening(bare("nginx"), "80"))), Served},
		"the only replica":          {inFleet(30, web).with(alone), Sole},
		"a lone worker":             {inFleet(30).with(alone), NoTraffic},
		"its own delay":             {inFleet(30).ownedBy("StatefulSet", "dereg-delay=1").with(alone), Served},
		"its own margin":            {template("margin=1", 30), Served},
		"its own drain":             {template("drain-p99=1", 30), NoTraffic},
		"the key beats the delay":   {template("dereg-delay=1; traffic=none", 30, web), NoTraffic},
		"the key is inherited":      {template("", 30).within("enforce", "traffic=served").with(alone), Served},
		"auto beats the namespace":  {template("traffic=auto", 30).within("enforce", "traffic=served"), NoTraffic},
		"the config file":           {inFleet(30).with(func(in *Input) { in.Config.Defaults.Traffic = "served" }), Served},
		"a Job":                     {template("traffic=served", 30, web).ownedBy("Job", ""), NoTraffic},
		"strict":                    {template("traffic=none", 30).within("strict", "").with(alone), Served},
		"strict ignores the config": {template("", 30).within("strict", "").with(func(in *Input) { in.Config.Defaults.Traffic = "none" }), Served},
		"strict, by its namespace":  {template("traffic=none", 30, web).within("strict", "traffic=auto").with(alone), Sole},
	} {
		result := Evaluate(c.in)
		if result.Traffic != c.want || (result.Plan.Hold > 0) != (c.want == Served) {
			t.Errorf("%s: got %s with a hold of %s, want %s", name, result.Traffic, result.Plan.Hold, c.want)
		}
	}
}

func TestAPodThatNeedsNoHold(t *testing.T) {
	cases{
		"is left alone":          {inFleet(30), "ok 30 app=0"},
		"gets its drain":         {template("drain-p99=40", 30), "injected 46 app=0"},
		"is denied for it":       {template("drain-p99=40", 20), "denied 20 app=0 !grace-too-short"},
		"keeps its hook":         {inFleet(180, listening(scripted("app", "kill -INT 1"), "5432")).with(alone), "ok 180 app=0"},
		"has grace cover a hook": {inFleet(45, sleeping("app", 45)), "injected 51 app=45 ~grace-too-short"},
		"is not asked its hold":  {inFleet(60, scripted("app", "kill -HUP 1; sleep 20")), "ok 60 app=?..20"},
		"keeps its sidecar":      {template("drain-p99=20", 30, bare("app"), bare("cloud-sql-proxy")), "injected 30 app=0 cloud-sql-proxy=20"},
		"a bad key":              {template("traffic=some", 30), "denied 30 app=0 !bad-value"},
	}.run(t)
	if first := inFleet(30, web).from(Owned | FinalPod); !Evaluate(first).Unprotected || Evaluate(first.with(alone)).Unprotected {
		t.Error("a sole pod must turn unprotected once its workload is scaled up, and not before")
	}
}

func TestADenialNeedsADeclaredNumber(t *testing.T) {
	short := listening(sleeping("app", 2), "80")
	labelled := func(numbers string) Input { return template("", 8, short).within("enforce", numbers) }
	const raised, denied = "injected 11 app=5 ~hold-too-short ~grace-too-short", "denied 8 app=2 !hold-too-short !grace-too-short"
	cases{
		"none":                {labelled(""), raised},
		"auto is no number":   {labelled("drain-p99=auto; dereg-delay=auto"), raised},
		"not even in strict":  {labelled("").within("strict", "").from(Owned | FinalPod), "ok 8 app=2 ~hold-too-short ~grace-too-short"},
		"a delay":             {labelled("dereg-delay=0"), denied},
		"a drain":             {labelled("drain-p99=0"), "denied 8 app=2 ~hold-too-short !grace-too-short"},
		"a margin":            {labelled("margin=5"), denied},
		"a buffer":            {labelled("buffer=5"), "denied 8 app=2 ~hold-too-short !grace-too-short"},
		"the config file":     {labelled("").with(func(in *Input) { in.Config.Defaults.Margin = "5" }), denied},
		"only a Service":      {inFleet(20, sleeping("app", 2)).behindService("80"), "injected 53 app=35 ~hold-too-short ~grace-too-short"},
		"a Service, too late": {inFleet(30).behindService("80").from(FinalPod), "ok 30 app=0 ~hook-missing ~grace-too-short"},
		"a scale-up":          {inFleet(60, short).after(inFleet(60, short).with(alone)), "injected 93 app=35 ~hold-too-short"},
		"a new port":          {inFleet(60, short).after(inFleet(60, sleeping("app", 2))), "denied 60 app=2 !hold-too-short"},
	}.run(t)
}

func TestWhichContainerIsTheApp(t *testing.T) {
	pool := listening(bare("pgbouncer"), "6432")
	cases{
		"shippers by image": {
			template(usual, 30, web, imaged("logs", "fluent/fluent-bit:4.0"), imaged("spans", "r.example.com:5000/otel/opentelemetry-collector@sha256:0")),
			"injected 53 app=35 logs=47 spans=47",
		},
		"a look-alike image":      {template(usual, 30, web, imaged("logs", "example.com/not-fluentd:1")), "injected 53 app=35 logs=35"},
		"a list replaces them":    {template(usual+"; sidecars=", 30, web, imaged("logs", "fluentd")), "injected 53 app=35 logs=35"},
		"the Service's target":    {template(usual, 30, bare("admin"), pool).behindService("6432"), "injected 53 admin=35 pgbouncer=35"},
		"not the mesh's proxy":    {template(usual, 30, web, listening(bare("istio-proxy"), "15443")).behindService("15443"), "injected 53 app=35 istio-proxy=47"},
		"scrapes make no app":     {template(usual, 30, web, listening(imaged("logs", "fluentd"), "metrics=2020")).behindService("2020"), "injected 53 app=35 logs=47"},
		"a named one stays":       {template(usual+"; sidecars=app", 30, web, bare("fpm")).behindService("8080"), "injected 53 app=47 fpm=35"},
		"beside an exporter":      {template("dereg-delay=30; drain-p99=120", 30, pool, bare("exporter")), "injected 161 pgbouncer=35 exporter=35"},
		"a new app can't deny":    {template(usual, 60, listening(sleeping("pgbouncer", 1), "1"), bare("exporter")), "injected 60 pgbouncer=35 exporter=35 ~hold-too-short"},
		"an undeclared port":      {template(usual, 30, bare("pgbouncer"), bare("admin")).behindService("6432"), "injected 53 pgbouncer=35 admin=35"},
		"another's port":          {template(usual, 30, bare("pgbouncer"), bare("app")).behindService("8080"), "injected 53 pgbouncer=47 app=35"},
		"a collector is first":    {inFleet(120, listening(bare("fluentd"), "24224"), bare("logrotate")), "injected 155 fluentd=35 logrotate=35"},
		"named like a helper":     {inFleet(30, listening(bare("csv-exporter"), "80"), bare("fluentd")), "injected 65 csv-exporter=35 fluentd=59"},
		"before a server":         {template(usual, 30, listening(bare("fluentd"), "24224"), web), "injected 53 fluentd=47 app=35"},
		"a shipper's minute":      {inFleet(3600, bare("app"), bare("fluentd"), bare("cloud-sql-proxy")), "injected 3600 app=0 fluentd=60 cloud-sql-proxy=3594"},
		"unless it is named":      {template("sidecars=fluentd", 600, bare("app"), bare("fluentd")), "injected 600 app=0 fluentd=594"},
		"or the drain is known":   {template("drain-p99=300", 600, bare("app"), bare("fluentd")), "injected 600 app=0 fluentd=300"},
		"a shipper's own pod":     {template(usual, 30, imaged("main", "fluentd"), bare("reloader")), "injected 53 main=35 reloader=35"},
		"helpers have no drain":   {template("dereg-delay=30; drain-p99=app=5", 30, web, imaged("x", "nginx/nginx-prometheus-exporter:1")), "injected 46 app=35 x=35"},
		"a helper's own hook":     {template(usual, 53, web, sleeping("reloader", 1)), "injected 53 app=35 reloader=1"},
		"a helper can't deny":     {template(usual, 53, web, scripted("reloader", "sleep 70")), "injected 76 app=35 reloader=70 ~grace-too-short"},
		"fpm outlasts nginx":      {template("drain-p99=5", 60, listening(sleeping("nginx", 20), "80"), bare("fpm")), "injected 60 nginx=20 fpm=20"},
		"Istio's placeholder":     {template(usual+"; sidecars=", 30, web, imaged("istio-proxy", "auto")), "injected 53 app=35 istio-proxy=0"},
		"a placeholder is no app": {template(usual+"; sidecars=app", 30, web, imaged("istio-proxy", "auto")), "injected 53 app=35 istio-proxy=0"},
		"a gateway's":             {template(usual, 30, imaged("istio-proxy", "auto")), "injected 53 istio-proxy=35"},
	}.run(t)
}

func TestAContainersRestartPolicyMakesItLongRunning(t *testing.T) {
	in := inFleet(10, web).from(AppliedPod)
	in.Pod.Spec.RestartPolicy, in.Pod.Spec.Containers[0].RestartPolicy = corev1.RestartPolicyNever, new(corev1.ContainerRestartPolicyAlways)
	cases{"managed": {in, "denied 10 app=0 !grace-too-short"}}.run(t)
}
