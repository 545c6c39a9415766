# Three runners, and nothing here for Pawmark. Each language has one test that reads the schema.
test:
	pytest -v --no-header api
	node --test --test-reporter=spec web/*.test.mjs
	cd worker && go test ./...

.PHONY: test
