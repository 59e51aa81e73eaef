package broker_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/streams/broker"
)

// setup is how a test's NATS server differs from a fit one.
type setup struct {
	// lax acknowledges writes early, and closed keeps its settings from the account.
	lax, closed bool
	// top and limits go into the config, and into the account's jetstream block.
	top, limits string
}

// externalServer runs a NATS server with one user.
func externalServer(t *testing.T, s setup) (address string) {
	const config = `listen: "127.0.0.1:-1", server_name: lone, system_account: SYS
		%s
		accounts {
			SYS {exports: [{service: "$SYS.REQ.SERVER.PING.JSZ", response_type: stream}]}
			A {jetstream: {%s}, users: [{user: belfry, password: "hunter2,/"}]
				%s
			}
		}`
	imports := map[bool]string{false: `imports: [{service: {account: SYS, subject: "$SYS.REQ.SERVER.PING.JSZ"}}]`}
	options := new(server.Options)
	if err := options.ProcessConfigString(fmt.Sprintf(config, s.top, s.limits, imports[s.closed])); err != nil {
		t.Fatal(err)
	}
	options.SyncAlways = !s.lax
	return serveNATS(t, options)
}

func externalURL(t *testing.T, s setup) string {
	return "nats://belfry:hunter2%2C%2F@" + externalServer(t, s)
}

func serveNATS(t *testing.T, options *server.Options) (address string) {
	options.JetStream, options.StoreDir, options.NoSigs = true, t.TempDir(), true
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Shutdown)
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func TestCredentialsStayOutOfErrors(t *testing.T) {
	address := externalServer(t, setup{})
	for _, url := range []string{
		"nats://belfry:hunter2@" + address,
		"nats://hunter2@" + address,
		"nats://belfry:hunter2@127.0.0.1:port",
		"nats://belfry:hunter2/x@" + address,
		"nats://belfry:hunter2 x@" + address,
		"nats://belfry:hunter2%zz@" + address,
		"nats://belfry:hunter2,x@" + address,
		"nats://hunter2#x@" + address,
		"nats://hunter2?x@" + address,
		"nats://hunter2,x@" + address,
		"belfry:hunter2@" + address,
	} {
		var log bytes.Buffer
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := broker.Open(ctx, broker.Config{URL: url, Log: zerolog.New(&log)})
		cancel()
		if err == nil || !strings.Contains(err.Error(), "--nats-url") || strings.Contains(err.Error()+log.String(), "hunter2") {
			t.Errorf("%s: got %v, and logged %q", url, err, &log)
		}
	}
}

func TestErrAgainOutranksItsCause(t *testing.T) {
	refusal := &jetstream.APIError{Code: 400, ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}
	if broker.Transient(refusal) || !broker.Transient(fmt.Errorf("%w: %w", broker.ErrAgain, refusal)) {
		t.Error("a refusal must be final by itself, and passing when the caller says so")
	}
}
