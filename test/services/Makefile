# Builds the example services in place: make -C test/services [spring] [express] [fastify] [nginx]
# Each takes its port from PORT and serves /healthz and /slow. docs/runtimes.md says how to run them.
.PHONY: all spring express fastify nginx
all: spring express fastify nginx

spring: spring/target/app.jar
express: express/node_modules/.package-lock.json
fastify: fastify/node_modules/.package-lock.json
nginx: $(if $(shell PATH="$$PATH:/usr/sbin" command -v nginx),,nginx/target/usr/sbin/nginx)

spring/target/app.jar: spring/pom.xml $(shell find spring/src -type f)
	mvn --batch-mode --quiet --file spring/pom.xml package

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --silent --no-audit --no-fund

# Unpacked, not installed: that needs no root and starts no service.
nginx/target/usr/sbin/nginx:
	mkdir -p nginx/target
	[ "$$(id -u)" != 0 ] || apt-get update -qq
	cd nginx/target && apt-get download -qq nginx && dpkg-deb --extract nginx_*.deb .
