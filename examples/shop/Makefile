# `./start` uses these.
AGENT = io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0

services: build/catalog/done build/orders.jar
telemetry: build/opentelemetry-javaagent.jar build/site-packages/done node_modules

build/catalog/done: $(wildcard catalog/src/shop/catalog/* catalog/resources/*)
	rm -rf build/catalog
	javac -Xlint:all -Werror -d build/catalog catalog/src/shop/catalog/*.java
	cp catalog/resources/* build/catalog
	touch $@

build/orders.jar: $(wildcard orders/src/*)
	kotlinc -J-XX:TieredStopAtLevel=1 -Werror -include-runtime -no-reflect -d $@ orders/src

build/opentelemetry-javaagent.jar:
	mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
		-Dartifact=$(AGENT) -DoutputDirectory=build -Dmdep.stripVersion

build/site-packages/done:
	python3 -m pip install --quiet --target build/site-packages opentelemetry-instrumentation-wsgi==0.66b3
	touch $@

node_modules:
	npm install --silent --no-audit --no-fund
