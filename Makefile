# One set of build settings, so that tests, images and archives share the build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath

# Without a VERSION, Go derives one from the commit, as it does for go install. The image and the command then agree.
LDFLAGS := -s -w -X graceguard.io/graceguard/internal/command.linkedVersion=$(VERSION)

.PHONY: build
build:
	go build -ldflags '$(LDFLAGS)' -o bin/graceguard .

# It passes -count=1 because Go's test cache cannot see the binary and the manifests that the API server tests run.
# PACKAGES chooses packages.
.PHONY: test
test:
	@hack/control-plane >/dev/null
	go test -count=1 -timeout 20m $(or $(PACKAGES),./...)
	$(if $(PACKAGES),,go test -C hack/image ./...)

# The tests that have to let time pass: outages of the API server or a watch, and the witness in network namespaces, which needs root.
.PHONY: faults
faults:
	@hack/control-plane >/dev/null
	go test -tags faults -count=1 -timeout 20m -skip '^(TestObserve|TestWitnesses|TestAMissingCRDLosesNoSample)$$' ./test/observe ./test/stale ./internal/termination/witness

# The packages that run goroutines, or that are shared between them. The race detector needs a C compiler.
CONCURRENT := ./webhook ./internal/gather ./internal/gather/informer ./internal/server/... ./internal/termination \
	./internal/gather/routes ./internal/spec/shell ./internal/command/verify/load ./internal/command/rollout

bin/test/race/graceguard: FORCE
	CGO_ENABLED=1 go build -race -o $@ .

# Only fills the build cache, so that CI can do that while other tests wait.
.PHONY: compile-race
compile-race: bin/test/race/graceguard
	CGO_ENABLED=1 go list -race -export -test $(CONCURRENT) >/dev/null

.PHONY: race
race: bin/test/race/graceguard
	@hack/control-plane >/dev/null
	CGO_ENABLED=1 go test -race -count=1 -timeout 20m $(CONCURRENT)
	hack/race $< ./test/admission ./test/observe

# The API server suites on the newest Kubernetes, which is built from source. The first run takes half an hour.
.PHONY: newest-kubernetes
newest-kubernetes:
	K8S_VERSION=1.37 $(MAKE) test PACKAGES='./test/admission ./test/certs ./test/deploy ./test/observe ./test/parity'

# graceguard beside Istio's own injector, which the first run builds in about five minutes.
.PHONY: istio
istio:
	go test -tags istio -count=1 -timeout 30m ./test/istio
	$(MAKE) lint MODULES=test/neighbours/istio

# graceguard on a real node, beside a program that test/neighbours pins. Needs root. The first run builds it, in about five minutes.
NEIGHBOURS := aws argo-rollouts cert-manager flux prometheus
.PHONY: $(NEIGHBOURS)
$(NEIGHBOURS):
	go test -tags e2e,bench,neighbours -count=1 -timeout 90m -v -run '(?i)^TestBeside$(subst -,,$@)$(RUN)' ./test/e2e
	$(if $(wildcard test/neighbours/$@/*.go test/neighbours/$@/*/*.go),$(MAKE) lint MODULES=test/neighbours/$@)

.PHONY: generate
generate:
	hack/generate

# Fails if `make generate` changes a file.
.PHONY: check-generated
check-generated:
	hack/generate --check

.PHONY: manifests
manifests:
	manifests=$$(hack/manifests) && printf '%s\n' "$$manifests" >deploy/manifests.yaml

# Needs root. RUN=Rollout chooses tests.
.PHONY: e2e
e2e:
	go test -tags e2e -count=1 -timeout 25m -v -run '$(RUN)' ./test/e2e

# Twenty installs by kubectl and by Helm, each followed at once by an apply. Needs root, and about 15 minutes.
.PHONY: first-minute
first-minute:
	go test -tags e2e,bench -count=1 -timeout 45m -v -run TestFirstApplyWorks ./test/e2e

# dereg-delay: auto and history --wait on a real node. Needs root, and about 7 minutes.
.PHONY: auto-delay
auto-delay:
	go test -tags e2e,bench -count=1 -timeout 25m -v -run 'TestAutoDelay|TestHistoryWaits' ./test/e2e

# verify on the Spring Boot and Fastify examples. Needs root, a JDK, Maven and Node.js.
.PHONY: verify-runtimes
verify-runtimes:
	E2E_INSTALL=false go test -tags e2e,runtimes -count=1 -timeout 25m -v -run TestVerifyRuntimes ./test/e2e

# The table of docs/witness.md: the witness behind HAProxy, kube-proxy and Traefik. Needs root, and about 4 minutes. RUN=/Traefik chooses rows.
.PHONY: delays
delays:
	go test -tags e2e,bench -count=1 -timeout 40m -parallel 3 -v -run 'TestDelays$(RUN)' ./test/e2e

# The commands of docs/adopting.md on a real node, under load. Needs root, and about 5 minutes.
.PHONY: adoption
adoption:
	go test -tags e2e,bench -count=1 -timeout 25m -v -run TestAdoption ./test/e2e

# The witness's count of losses against clients that never retry. Needs root, and what `runtimes` needs. RUN=/of/gRPC chooses rows.
.PHONY: losses
losses:
	E2E_INSTALL=false go test -tags e2e,bench -count=1 -timeout 40m -parallel 10 -v -run 'TestLosses$(RUN)' ./test/e2e

# The table of docs/runtimes.md on liveness restarts. Needs root, and about 3 minutes.
.PHONY: liveness
liveness:
	E2E_INSTALL=false go test -tags e2e,bench -count=1 -timeout 25m -v -run TestLivenessRestart ./test/e2e

# The HTML reports in a real browser. Needs chromium on PATH.
.PHONY: browser-test
browser-test:
	go test -tags e2e -count=1 -run Chromium ./internal/command/check ./internal/command/history ./internal/command/verify/report

# Each platform has a folder, such as dist/linux_arm64. The rule always runs, and Go decides what is out of date.
dist/%/graceguard: FORCE
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) go build -ldflags '$(LDFLAGS)' -o $@ .

# The witness runs only in pods, so it is in the image and not in the archives.
dist/%/witness: FORCE
	GOOS=linux GOARCH=$(word 2,$(subst _, ,$*)) go build -ldflags '-s -w' -o $@ ./cmd/witness

.PHONY: FORCE
FORCE:

ARCH ?= $(shell go env GOARCH)
ARCHES ?= amd64 arm64
comma := ,
space := $() $()
image = go run -C hack/image . -user 65532:65532 $(1) '$(CURDIR)/dist/linux_{arch}' /graceguard

.PHONY: image
image: dist/linux_$(ARCH)/graceguard dist/linux_$(ARCH)/witness
	$(call image,-arch $(ARCH) -o '$(CURDIR)/dist/image.tar' localhost/graceguard:dev)

.PHONY: push
push: $(if $(IMAGE),$(ARCHES:%=dist/linux_%/graceguard) $(ARCHES:%=dist/linux_%/witness))
	$(if $(IMAGE),,$(error name the image, as in: make push IMAGE=registry.example.com/graceguard:v1))
	$(call image,-arch $(subst $(space),$(comma),$(ARCHES)) -push '$(IMAGE)')

PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64

# Writes to bin/goreleaser, for dist and release.
.PHONY: archives
archives: export ARCHIVE_VERSION = $(subst /,-,$(or $(VERSION),$(shell git describe --tags --always --dirty 2>/dev/null),dev))
archives: export GO_LDFLAGS = $(LDFLAGS)
archives: export DOWNLOAD_URL ?=
archives:
	goreleaser=$$(hack/tool goreleaser) && sed 's/PLATFORMS/$(subst $(space),$(comma),$(strip $(PLATFORMS)))/' .goreleaser.yaml | \
		"$$goreleaser" release --snapshot --clean --config - $(GORELEASER_FLAGS)

.PHONY: dist
dist: GORELEASER_FLAGS := --skip=sbom
dist: archives
	mkdir -p dist && rm -f dist/graceguard_*.tar.gz
	mv bin/goreleaser/graceguard_*.tar.gz bin/goreleaser/checksums.txt dist

# Pushes the image and the chart, and writes the other files to dist/VERSION. See docs/releasing.md.
.PHONY: release
release:
	@hack/release

# This machine's archive, go install and the GitHub Action, outside the checkout.
.PHONY: try-dist
try-dist:
	go test -tags e2e -count=1 -timeout 25m ./test/dist

# A whole release to a registry on loopback, installed on a real node. Needs root. The first run builds for four platforms.
.PHONY: try-release
try-release:
	E2E_INSTALL=false go test -tags e2e,bench -count=1 -timeout 90m -v -run 'TestRelease$(RUN)' ./test/e2e

# STAY=1 keeps it up until Ctrl-C.
.PHONY: demo
demo:
	@hack/control-plane >/dev/null
	@echo 'Building (the first time takes a few minutes)' >&2
	@go build -ldflags '-s -w' -o bin/test/demo ./test/demo
	@bin/test/demo $(if $(STAY),-stay=$(STAY))

# The other modules under hack/ only pin versions, and each of test/neighbours is linted by its own target.
MODULES := ./ hack/image test/services/grpc

# golangci-lint includes the checks of go vet. Its cache finds a result by the files' content but stores their full paths,
# so a result from a checkout that was since moved or deleted loses its nolint comments. Each path gets its own cache.
.PHONY: lint
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache$(CURDIR)
lint:
	@linter=$$(hack/tool golangci-lint) && for module in $(MODULES); do \
		echo "lint $$module" && \
		(cd $$module && "$$linter" run --allow-serial-runners ./...) || exit; \
	done

# Needs a JDK, Maven, Node.js, Python and micromamba. RUNS=10 measures more shutdowns for each row of the table.
.PHONY: runtimes
runtimes:
	$(MAKE) -C test/services
	go test -tags runtimes -count=1 -timeout 30m -parallel 8 -v -run '$(RUN)' ./test/runtimes

# Linux only. It wants a quiet machine, and about 15 minutes. RUN=MutatingCall chooses benchmarks.
.PHONY: bench
bench:
	go test -tags bench -timeout 40m -v -run '^$$' -bench '$(or $(RUN),.)' -benchtime 1x ./test/bench
