// Package targetgroup reads an AWS load balancer's target group. It never writes.
package targetgroup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"
)

const delayAttribute = "deregistration_delay.timeout_seconds"

// Group is a target group that could be read. Its history begins with the targets at the time of Open.
type Group struct {
	History
	client *elb.Client
}

// State is a target's standing in its group. If a pod is a target on several ports, its highest state counts.
type State int

// The states.
const (
	Absent State = iota
	Draining
	Registered
	Healthy
)

// Targets is the state of each address in a group.
type Targets map[netip.Addr]State

// Open reads a group's delay and targets. The region is the ARN's, and credentials come from the SDK's usual chain.
func Open(ctx context.Context, groupARN string) (*Group, error) {
	parsed, err := arn.Parse(groupARN)
	if err != nil || parsed.Service != "elasticloadbalancing" || parsed.Region == "" || !strings.HasPrefix(parsed.Resource, "targetgroup/") {
		return nil, fmt.Errorf("--target-group-arn %q must have the form arn:aws:elasticloadbalancing:REGION:ACCOUNT:targetgroup/NAME/ID", groupARN)
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(parsed.Region))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS settings: %w", err)
	}
	group := &Group{History: History{ARN: groupARN}, client: elb.NewFromConfig(settings)}
	if group.Delay, err = group.readDelay(ctx); err != nil {
		return nil, err
	}
	return group, group.poll(ctx)
}

func (g *Group) readDelay(ctx context.Context) (time.Duration, error) {
	answer, err := g.client.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &g.ARN})
	if err != nil {
		return 0, explain("DescribeTargetGroupAttributes", err)
	}
	for _, attribute := range answer.Attributes {
		if aws.ToString(attribute.Key) == delayAttribute {
			seconds, err := strconv.ParseUint(aws.ToString(attribute.Value), 10, 16)
			if err != nil {
				return 0, fmt.Errorf("the target group's %s is %q, not a number of seconds", delayAttribute, aws.ToString(attribute.Value))
			}
			return time.Duration(seconds) * time.Second, nil
		}
	}
	return 0, fmt.Errorf("the target group has no %s, so its targets are not pods", delayAttribute)
}

// poll adds the present targets to the history.
func (g *Group) poll(ctx context.Context, options ...func(*elb.Options)) error {
	asked := time.Now()
	answer, err := g.client.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &g.ARN}, options...)
	if err != nil {
		return explain("DescribeTargetHealth", err)
	}
	targets := Targets{}
	for _, entry := range answer.TargetHealthDescriptions {
		if entry.Target == nil || entry.TargetHealth == nil {
			continue
		}
		// A target whose id is not an IP address is an EC2 instance.
		if address, err := netip.ParseAddr(aws.ToString(entry.Target.Id)); err == nil {
			targets[address] = max(targets[address], stateOf(entry.TargetHealth.State))
		}
	}
	if n := len(g.Periods); n > 0 && maps.Equal(g.Periods[n-1].Targets, targets) {
		g.Periods[n-1].Last = asked
	} else {
		g.Periods = append(g.Periods, Period{First: time.Now(), Last: asked, Targets: targets})
	}
	return nil
}

func stateOf(state types.TargetHealthStateEnum) State {
	switch state {
	case types.TargetHealthStateEnumUnused:
		return Absent
	case types.TargetHealthStateEnumDraining, types.TargetHealthStateEnumUnhealthyDraining:
		return Draining
	case types.TargetHealthStateEnumHealthy, types.TargetHealthStateEnumUnavailable: // A target is unavailable when health checks are off.
		return Healthy
	default:
		return Registered
	}
}

func explain(action string, err error) error {
	var refusal smithy.APIError
	if !errors.As(err, &refusal) {
		return fmt.Errorf("reading the target group: %w", err)
	}
	switch code := refusal.ErrorCode(); code {
	case "TargetGroupNotFound":
		return errors.New("the target group does not exist; check the ARN, and that the credentials are for its account")
	case "AccessDenied":
		return fmt.Errorf("AWS denied access to the target group; allow elasticloadbalancing:%s", action)
	default:
		return fmt.Errorf("AWS answered %s with %s: %q", action, code, refusal.ErrorMessage())
	}
}
