//go:build e2e && neighbours

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	awsALB        = "alb.ingress.kubernetes.io/"
	awsNLB        = "service.beta.kubernetes.io/aws-load-balancer-"
	awsGatewayAPI = "gateway.networking.k8s.io/v1"
)

// awsSetUp is one team's objects, drawn at random. It says nothing of what should come of them.
type awsSetUp struct {
	*rand.Rand
	// name starts the name of every object. shared is a namespace for what a platform team owns.
	name, namespace, shared string
	// makeGroup makes a target group outside the cluster, and returns its ARN.
	makeGroup func(name, targetType string) string

	services []*awsService
	pods     []awsPod
	// settings are created before entrances, which the controller acts on.
	settings, entrances []string
	wishes              []awsWish
}

type awsService struct {
	name, spec  string
	annotations awsStrings
}

type awsPod struct {
	name   string
	labels awsStrings
	gates  string
	// services are those that select it.
	services []string
}

// awsWish is an object's request for a target group in front of a Service. The group's tags hold mark, if there is one.
type awsWish struct{ service, mark string }

type awsStrings map[string]string

func (m awsStrings) String() string {
	text, _ := json.Marshal(map[string]string(m)) // A map of strings always has a JSON form.
	return string(text)
}

func (s *awsSetUp) chance(percent int) bool { return s.IntN(100) < percent }

func (s *awsSetUp) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

// maybe returns text, or else nothing.
func (s *awsSetUp) maybe(percent int, text string) string {
	if s.chance(percent) {
		return text
	}
	return ""
}

func (s *awsSetUp) maybeSet(percent int, m awsStrings, key, value string) {
	if s.chance(percent) {
		m[key] = value
	}
}

func (s *awsSetUp) anyService() *awsService { return s.services[s.IntN(len(s.services))] }

func awsObject(apiVersion, kind, namespace, name string, annotations awsStrings, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, annotations: %s}, spec: {%s}}", apiVersion, kind, namespace, name, annotations, spec)
}

func (s *awsSetUp) draw() {
	for _, suffix := range []string{"-a", "-b"}[:1+s.IntN(2)] {
		s.services = append(s.services, &awsService{
			name: s.name + suffix, annotations: awsStrings{}, spec: s.oneOf("type: ClusterIP", "type: NodePort", "type: NodePort", "type: NodePort"),
		})
	}
	kinds := map[string]func(){"ingress": s.drawIngresses, "nlb": s.drawNLB, "gateway": s.drawGateway, "binding": s.drawBinding}
	first := s.oneOf("ingress", "ingress", "ingress", "ingress", "nlb", "nlb", "gateway", "gateway", "gateway", "binding")
	kinds[first]()
	if second := s.oneOf("ingress", "nlb", "gateway", "binding"); second != first && s.chance(30) {
		kinds[second]()
	}
	both := awsPod{name: s.name + "-both", labels: awsStrings{}}
	for _, service := range s.services {
		s.settings = append(s.settings, awsObject("v1", "Service", s.namespace, service.name, service.annotations, fmt.Sprintf(
			"selector: {%s: member}, ports: [{name: web, port: 80, targetPort: 8080}, {name: admin, port: 81, targetPort: %s}], %s",
			service.name, s.oneOf("8081", "admin"), service.spec)))
		s.drawPod(awsPod{name: service.name, labels: awsStrings{service.name: "member"}, services: []string{service.name}})
		both.labels[service.name], both.services = "member", append(both.services, service.name)
	}
	if len(s.services) > 1 && s.chance(30) {
		s.drawPod(both)
	}
}

func (s *awsSetUp) drawPod(pod awsPod) {
	s.maybeSet(60, pod.labels, "gated", s.oneOf("yes", "yes", "no"))
	s.maybeSet(4, pod.labels, "app.kubernetes.io/name", "aws-load-balancer-controller")
	pod.gates = s.maybe(25, "{conditionType: "+s.oneOf(
		"example.com/warm", "target-health.alb.ingress.k8s.aws/web_api_80", "target-health.elbv2.k8s.aws/k8s-copied-0123456789", "target-health.elbv2.k8s.aws/"+s.name+"-bound",
	)+"}")
	s.pods = append(s.pods, pod)
}

// delay is never 300, which the mock could not tell from its default.
func (s *awsSetUp) delay() string {
	if s.chance(8) {
		return s.oneOf("0", "5", "600", "045", "30s")
	}
	return strconv.Itoa(16 + s.IntN(280))
}

func (s *awsSetUp) attributes() string {
	const other = "stickiness.enabled=false"
	pair := awsDelayKey + "=" + s.delay()
	if s.chance(60) {
		return s.oneOf(pair, pair, other+","+pair, pair+","+other)
	}
	return s.oneOf(
		other, other, "", " "+strings.Replace(pair, "=", " = ", 1)+" , "+other, other+",\n"+pair+"\n", pair+","+awsDelayKey+"="+s.delay(),
		pair+","+other+",", `note=a\,b,`+pair, strings.Replace(pair, ".", `\.`, 1), strings.Replace(pair, "=", `=\`, 1),
		"deregistration_delay.connection_termination.enabled=true", s.oneOf(pair+",", ","+pair, other+",,"+pair, pair+",stickiness", pair+";"+other),
	)
}

func (s *awsSetUp) targetType() string {
	if s.chance(6) {
		return s.oneOf("IP", "", "ip ", "Instance")
	}
	return s.oneOf("ip", "ip", "ip", "instance")
}

func (s *awsSetUp) drawIngresses() {
	for _, service := range s.services {
		s.maybeSet(30, service.annotations, awsALB+"target-group-attributes", s.attributes())
		s.maybeSet(20, service.annotations, awsALB+"target-type", s.targetType())
		if service.annotations[awsALB+"target-group-attributes"] != "" {
			s.wishes = append(s.wishes, awsWish{service.name, "ingress.k8s.aws/resource="})
		}
	}
	grouped := s.chance(40)
	for i := range 1 + s.IntN(5)/3 {
		name, annotations := fmt.Sprintf("%s-in%d", s.name, i), awsStrings{}
		s.maybeSet(75, annotations, awsALB+"target-group-attributes", s.attributes())
		s.maybeSet(70, annotations, awsALB+"target-type", s.targetType())
		s.maybeSet(10, annotations, awsALB+"listen-ports", `[{"HTTP": 80}, {"HTTP": 8080}]`)
		if grouped {
			annotations[awsALB+"group.name"] = s.name
			s.maybeSet(40, annotations, awsALB+"group.order", strconv.Itoa(10-i))
		}
		spec, foreign := s.drawClass(name, annotations)
		backend := func() string {
			text, services := s.drawBackend(annotations)
			for _, service := range services {
				if !foreign {
					s.wishes = append(s.wishes, awsWish{service, "/" + name + "-"})
				}
			}
			return text
		}
		byDefault := i == 0 && s.chance(30)
		if byDefault {
			spec += "defaultBackend: " + backend() + ", "
		}
		if !byDefault || s.chance(50) {
			spec += "rules: [{host: " + name + ".example.com, http: {paths: ["
			for path := range 1 + s.IntN(2) {
				spec += fmt.Sprintf("{path: /%d, pathType: Prefix, backend: %s}, ", path, backend())
			}
			spec += "]}}]"
		}
		s.entrances = append(s.entrances, awsObject("networking.k8s.io/v1", "Ingress", s.namespace, name, annotations, spec))
	}
}

// drawClass returns the Ingress's field for its class, if it uses that, and whether the class is another controller's.
func (s *awsSetUp) drawClass(name string, annotations awsStrings) (field string, foreign bool) {
	switch s.oneOf("own", "own", "own", "alb", "alb", "annotation", "annotation", "none", "none", "foreign") {
	case "own":
		s.settings = append(s.settings,
			awsObject("elbv2.k8s.aws/v1beta1", "IngressClassParams", "", name, nil, s.maybe(65, "targetType: "+s.oneOf("ip", "ip", "instance")+", ")+
				s.maybe(30, "group: {name: "+s.name+s.oneOf("", "-class")+"}, ")+s.maybe(12, "namespaceSelector: {matchLabels: {team: shop}}")),
			awsObject("networking.k8s.io/v1", "IngressClass", "", name, nil,
				"controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: "+name+"}"))
		return "ingressClassName: " + name + ", ", false
	case "alb":
		return "ingressClassName: alb, ", false
	case "annotation":
		annotations["kubernetes.io/ingress.class"] = "alb"
		return s.maybe(30, "ingressClassName: alb, "), false
	case "foreign":
		s.settings = append(s.settings, awsObject("networking.k8s.io/v1", "IngressClass", "", name, nil, "controller: k8s.io/ingress-nginx"))
		return "ingressClassName: " + name + ", ", true
	}
	return "", false
}

func (s *awsSetUp) drawBackend(annotations awsStrings) (backend string, services []string) {
	if s.chance(70) {
		service := s.anyService().name
		return fmt.Sprintf("{service: {name: %s, port: {%s}}}", service, s.oneOf("number: 80", "number: 81", "name: web", "name: admin")), []string{service}
	}
	// Argo Rollouts names an action after a Service.
	action := s.oneOf(s.anyService().name, fmt.Sprint("action", len(annotations)))
	backend = "{service: {name: " + action + ", port: {name: use-annotation}}}"
	key := awsALB + "actions." + action
	if _, written := annotations[key]; written {
		return backend, nil
	}
	switch s.IntN(10) {
	case 0:
		return backend, []string{action}
	case 1:
		annotations[key] = `{"type": "fixed-response", "fixedResponseConfig": {"contentType": "text/plain", "statusCode": "503"}}`
	case 2:
		// A team has put up a maintenance page, and left the rest of the action in place.
		annotations[key] = `{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "503"}, "forwardConfig": {"targetGroups": [` + s.weighted(s.anyService().name) + `]}}`
	default:
		var groups []string
		for _, service := range s.services[s.IntN(len(s.services)):] {
			groups, services = append(groups, s.weighted(service.name)), append(services, service.name)
		}
		annotations[key] = `{"type": "forward", "forwardConfig": {"targetGroups": [` + strings.Join(groups, ", ") + `]}}`
		if s.chance(30) {
			annotations[key] = strings.NewReplacer(`"type`, `"Type`, `"forwardC`, `"ForwardC`, `"target`, `"Target`, `"service`, `"Service`).Replace(annotations[key])
		}
	}
	return backend, services
}

func (s *awsSetUp) weighted(service string) string {
	return fmt.Sprintf(`{"serviceName": %q, "servicePort": %s, "weight": %s}`, service, s.oneOf("80", "81", `"web"`), s.oneOf("0", "20", "100"))
}

func (s *awsSetUp) drawNLB() {
	service := s.services[0]
	if s.chance(85) {
		service.spec = "type: LoadBalancer" + s.oneOf("", "", "", "", "", ", loadBalancerClass: service.k8s.aws/nlb", ", loadBalancerClass: service.k8s.aws/nlb",
			", allocateLoadBalancerNodePorts: false", ", externalTrafficPolicy: Local", s.oneOf("", ", loadBalancerClass: example.com/other"))
	}
	annotations := service.annotations
	s.maybeSet(75, annotations, awsNLB+"type", s.oneOf("external", "external", "external", "nlb-ip", "nlb-ip", "nlb", "External"))
	s.maybeSet(75, annotations, awsNLB+"nlb-target-type", s.oneOf(s.targetType(), s.targetType(), s.targetType(), "ip", s.oneOf("IP", "", "pod")))
	s.maybeSet(75, annotations, awsNLB+"target-group-attributes", s.attributes())
	for _, port := range []string{"80", "81", "8080"} {
		s.maybeSet(25, annotations, awsNLB+"target-group-attributes."+port, s.oneOf(s.attributes(), s.attributes(), s.attributes(), awsDelayKey+"="))
	}
	mark := "service.k8s.aws/stack=" + s.namespace + "/" + service.name + " "
	s.wishes = append(s.wishes, awsWish{service.name, mark})
	if other := s.services[len(s.services)-1]; other != service && s.chance(60) {
		// The Service has no port 443, so that action is never used.
		listener := s.oneOf("TCP-80", "TCP-80", "TCP-81", "TCP-81", "TCP-443")
		annotations["service.beta.kubernetes.io/actions."+listener] = `{"type": "forward", "forwardConfig": {"baseServiceWeight": 10, "targetGroups": [` + s.weighted(other.name) + `]}}`
		if listener != "TCP-443" {
			s.wishes = append(s.wishes, awsWish{other.name, mark})
		}
	}
}

func (s *awsSetUp) drawBinding() {
	name, service, targetType := s.name+"-bound", s.anyService().name, s.oneOf("ip", "ip", "instance")
	group := "targetGroupARN: '" + s.makeGroup(name, targetType) + "'"
	s.entrances = append(s.entrances, awsObject("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", s.namespace, name, nil,
		fmt.Sprintf("serviceRef: {name: %s, port: %s}, %s%s", service, s.oneOf("80", "admin"), s.maybe(50, "targetType: "+targetType+", "), s.oneOf(group, "targetGroupName: "+name))))
	s.wishes = append(s.wishes, awsWish{service, "binding=" + name})
}
