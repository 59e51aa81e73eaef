GO ?= go
BENCH := cmd/belfry-bench

.PHONY: build run test lint bench chaos cluster dist

build:
	CGO_ENABLED=0 $(GO) build -o bin/belfry ./cmd/belfry

# Starts a server on a demo data folder, schedules the example jar and shows its runs.
run: build
	@docs/examples/demo.sh

# One package at a time: the tests that start real processes need the cores.
test:
	$(GO) test -race -p 1 -timeout 15m ./...
	cd $(BENCH) && $(GO) test -race ./...

lint:
	$(GO) vet ./...
	golangci-lint run ./...
	cd $(BENCH) && $(GO) vet ./... && golangci-lint run ./...

bench: build
	-cd $(BENCH)/bullmq && npm ci --no-audit --no-fund
	cd $(BENCH) && $(GO) run . -belfry ../../bin/belfry $(ARGS)

chaos:
	$(GO) test ./cmd/belfry -run TestChaos -v -timeout 60m -faults 100 $(ARGS)

cluster: build
	@deploy/cluster.sh

dist:
	@deploy/package/dist.sh
