//go:build e2e && neighbours

package e2e

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"graceguard.io/graceguard/test/internal/expect"
	"graceguard.io/graceguard/test/internal/node"
	"graceguard.io/graceguard/test/internal/repo"
	"graceguard.io/graceguard/test/targetgrouptest"
)

const (
	awsRegion   = "eu-west-1"
	awsMotoPort = "15000"
	awsMotoURL  = "http://127.0.0.1:" + awsMotoPort
	awsDelayKey = "deregistration_delay.timeout_seconds"
	// awsCertified is the host name for which the mock has a certificate.
	awsCertified = "secure.example.com"
)

// awsMoto is a mock of AWS's API. It keeps load balancers and target groups as records, and carries no traffic.
type awsMoto struct {
	elb *elb.Client
	vpc string
}

// awsEnvironment is a program's whole environment, so that none of the caller's AWS settings or proxies reach it.
func awsEnvironment() (environment []string) {
	for name, value := range targetgrouptest.Environment(awsMotoURL) {
		if value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}

func awsStartMoto(t *testing.T) *awsMoto {
	t.Helper()
	program, err := repo.Output(node.Outside(repo.Path("test", "neighbours", "aws", "moto")))
	expect.NoError(t, err)
	server := exec.Command(program, "--host", "127.0.0.1", "--port", awsMotoPort)
	server.Env = append(awsEnvironment(), "MOTO_EC2_LOAD_DEFAULT_AMIS=false", "MOTO_ACM_VALIDATION_WAIT=0")
	node.Start(t, server)
	node.Eventually(t, "moto", func() error { _, err := awsPost("/moto-api/reset", "", http.Header{}, ""); return err })
	return &awsMoto{elb: elb.New(elb.Options{
		Region: awsRegion, BaseEndpoint: new(awsMotoURL), HTTPClient: awsSigned{},
	})}
}

// awsSigned adds what moto reads of a signature: the region and the service.
type awsSigned struct{}

func (awsSigned) Do(request *http.Request) (*http.Response, error) {
	return awsSend(request, "elasticloadbalancing")
}

func awsSend(request *http.Request, service string) (*http.Response, error) {
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/20200101/"+awsRegion+"/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	return http.DefaultClient.Do(request)
}

func awsEC2(form string) ([]byte, error) {
	return awsPost("/", "ec2", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, "Version=2016-11-15&"+form)
}

// awsPost calls a service whose SDK the project has no other use for.
func awsPost(path, service string, header http.Header, content string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, awsMotoURL+path, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := awsSend(request, service)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("moto answered %s: %.300s", response.Status, body)
	}
	return body, err
}

// reset leaves nothing but a VPC that holds the pods' addresses, and two subnets and a certificate for the controller to discover.
func (m *awsMoto) reset(t *testing.T) {
	t.Helper()
	_, err := awsPost("/moto-api/reset", "", http.Header{}, "")
	expect.NoError(t, err)
	answer, err := awsEC2("Action=CreateVpc&CidrBlock=10.244.0.0/16")
	expect.NoError(t, err)
	var created struct {
		ID string `xml:"vpc>vpcId"`
	}
	expect.NoError(t, xml.Unmarshal(answer, &created))
	m.vpc = created.ID
	for zone, block := range map[string]string{"a": "10.244.0.0/20", "b": "10.244.16.0/20"} {
		_, err := awsEC2("Action=CreateSubnet&VpcId=" + m.vpc + "&CidrBlock=" + block + "&AvailabilityZone=" + awsRegion + zone +
			"&TagSpecification.1.ResourceType=subnet&TagSpecification.1.Tag.1.Key=kubernetes.io/role/internal-elb&TagSpecification.1.Tag.1.Value=1")
		expect.NoError(t, err)
	}
	_, err = awsPost("/", "acm", http.Header{"X-Amz-Target": {"CertificateManager.RequestCertificate"}}, `{"DomainName": "`+awsCertified+`"}`)
	expect.NoError(t, err)
}

// createGroup makes a target group outside the cluster, as Terraform would, and returns its ARN.
func (m *awsMoto) createGroup(t *testing.T, name, targetType string) string {
	t.Helper()
	created, err := m.elb.CreateTargetGroup(t.Context(), &elb.CreateTargetGroupInput{
		Name: &name, TargetType: elbtypes.TargetTypeEnum(targetType), VpcId: &m.vpc, Protocol: elbtypes.ProtocolEnumHttp, Port: new(int32(80)),
		Tags: []elbtypes.Tag{{Key: new("binding"), Value: &name}},
	})
	expect.NoError(t, err)
	return aws.ToString(created.TargetGroups[0].TargetGroupArn)
}

// awsGroup is a target group as the mock has it.
type awsGroup struct {
	targetType string
	delay      int
	// tags are written as KEY=VALUE, each followed by a space. They name the object that the group was made for.
	tags string
}

// groups reads the target groups with these ARNs.
func (m *awsMoto) groups(t *testing.T, arns []string) map[string]*awsGroup {
	t.Helper()
	groups := map[string]*awsGroup{}
	for some := range slices.Chunk(arns, 20) {
		described, err := m.elb.DescribeTargetGroups(t.Context(), &elb.DescribeTargetGroupsInput{TargetGroupArns: some})
		expect.NoError(t, err)
		for _, group := range described.TargetGroups {
			groups[*group.TargetGroupArn] = &awsGroup{targetType: string(group.TargetType), delay: m.delay(t, *group.TargetGroupArn)}
		}
		tagged, err := m.elb.DescribeTags(t.Context(), &elb.DescribeTagsInput{ResourceArns: some})
		expect.NoError(t, err)
		for _, group := range tagged.TagDescriptions {
			for _, tag := range group.Tags {
				groups[*group.ResourceArn].tags += *tag.Key + "=" + *tag.Value + " "
			}
		}
	}
	return groups
}

func (m *awsMoto) delay(t *testing.T, arn string) int {
	t.Helper()
	answer, err := m.elb.DescribeTargetGroupAttributes(t.Context(), &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &arn})
	expect.NoError(t, err)
	at := slices.IndexFunc(answer.Attributes, func(a elbtypes.TargetGroupAttribute) bool { return *a.Key == awsDelayKey })
	seconds, err := strconv.Atoi(aws.ToString(answer.Attributes[at].Value))
	expect.NoError(t, err)
	return seconds
}
