export CGO_ENABLED := 0

.PHONY: build test lint

build:
	go build -o bin/klaxon ./cmd/klaxon

# The first run fetches ClickHouse's engine (with npm) and Apache Kafka (with
# Maven) into the user's cache folder. Example: make test TESTFLAGS='-v -run Kafka'
test:
	go test -timeout 20m $(TESTFLAGS) ./...

lint:
	go vet ./...
	golangci-lint run
