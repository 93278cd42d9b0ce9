# One set of build settings, so that tests, images and archives share the build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X graceguard.io/graceguard/internal/cli.linkedVersion=$(VERSION)

.PHONY: build
build:
	go build -ldflags '$(LDFLAGS)' -o bin/graceguard .

# -count=1: Go's test cache cannot see the binary and the manifests that the API server tests run.
.PHONY: test
test:
	@hack/control-plane >/dev/null
	go test -count=1 -timeout 20m ./...

.PHONY: manifests
manifests:
	manifests=$$(hack/manifests) && printf '%s\n' "$$manifests" >deploy/manifests.yaml
