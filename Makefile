GO ?= go
BENCH := cmd/belfry-bench

.PHONY: build run test lint bench chaos cluster dist

build:
	CGO_ENABLED=0 $(GO) build -o bin/belfry ./cmd/belfry

# Starts a server on a demo data folder, schedules the example jar and shows its runs.
run: build
	@docs/examples/demo.sh

# Two packages at a time, so that one works while the other waits out a lease or
# an election. cmd/belfry waits longest, so it goes first. By default the race
# detector would keep each process for a second at its exit.
test: export GORACE = atexit_sleep_ms=0
test:
	$(GO) test -race -count=1 -p 2 -timeout 15m ./cmd/belfry ./...
	cd $(BENCH) && $(GO) test -race -count=1 ./...

# The search finds an assignment that hides in an if, other than one that ends in err or ok.
lint:
	! grep -rnP --include='*.go' '^\s*(\} else )?if [\w.,*\[\] ]+(?<![eE]rr|\bok|\bfound)( [-+|]?= .*|\+\+|--); ' .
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
