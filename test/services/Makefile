# Builds the example services in place: make -C test/services [spring] [express] [fastify]
# Each takes its port from PORT and serves /healthz and /slow. docs/runtimes.md says how to run them.
.PHONY: all spring express fastify
all: spring express fastify

spring: spring/target/app.jar
express: express/node_modules/.package-lock.json
fastify: fastify/node_modules/.package-lock.json

spring/target/app.jar: spring/pom.xml $(shell find spring/src -type f)
	mvn --batch-mode --quiet --file spring/pom.xml package

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --silent --no-audit --no-fund
