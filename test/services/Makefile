# Builds the example services in place: make -C test/services [spring] [express] [fastify] [nginx] [python] [grpc]
# Each takes its port from PORT. All but grpc serve /healthz and /slow. docs/runtimes.md explains their shutdowns.
.PHONY: all spring express fastify nginx python grpc
all: spring express fastify nginx python grpc

spring: spring/target/app.jar
express: express/node_modules/.package-lock.json
fastify: fastify/node_modules/.package-lock.json
nginx: nginx/target/sbin/nginx
python: python/target/.installed
grpc: grpc/target/server

spring/target/app.jar: spring/pom.xml $(shell find spring/src -type f)
	mvn --batch-mode --quiet --file spring/pom.xml package

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --silent --no-audit --no-fund

# Debian 12's nginx is too old for the recipe.
nginx/target/sbin/nginx:
	rm -rf nginx/target
	micromamba create -q -y -p '$(CURDIR)/nginx/target' --override-channels -c conda-forge nginx=1.31.1

# The packages are pure Python, so any Python from 3.11 on runs them.
python/target/.installed: python/requirements.txt
	rm -rf python/target
	python3 -m pip install --quiet --disable-pip-version-check --no-deps --target python/target --requirement $<
	touch $@

grpc/target/server: $(wildcard grpc/*.go grpc/go.*)
	CGO_ENABLED=0 go build -C grpc -ldflags '-s -w' -o target/server .
