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

// externalServer runs a NATS server whose one user may or may not read its settings.
func externalServer(t *testing.T, syncs, readable bool) (address string) {
	config := `listen: "127.0.0.1:-1", server_name: lone, system_account: SYS
		accounts {
			SYS {exports: [{service: "$SYS.REQ.SERVER.PING.JSZ", response_type: stream}]}
			A {jetstream: enabled, users: [{user: belfry, password: "hunter2,/"}]
				IMPORTS
			}
		}`
	imports := map[bool]string{true: `imports: [{service: {account: SYS, subject: "$SYS.REQ.SERVER.PING.JSZ"}}]`}
	options := new(server.Options)
	if err := options.ProcessConfigString(strings.Replace(config, "IMPORTS", imports[readable], 1)); err != nil {
		t.Fatal(err)
	}
	options.SyncAlways = syncs
	return serveNATS(t, options)
}

func serveNATS(t *testing.T, options *server.Options) (address string) {
	options.JetStream, options.StoreDir, options.NoSigs = true, t.TempDir(), true
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Shutdown)
	if s.Start(); !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func TestSyncSetting(t *testing.T) {
	for name, c := range map[string]struct {
		syncs, readable  bool
		refusal, warning string
	}{
		"always":     {syncs: true, readable: true},
		"default":    {readable: true, refusal: "`sync_interval: always` in the jetstream block of lone"},
		"unreadable": {warning: "cannot check"},
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			url := "nats://belfry:hunter2%2C%2F@" + externalServer(t, c.syncs, c.readable)
			b, err := broker.Open(t.Context(), broker.Config{URL: url, Log: zerolog.New(&log)})
			if err == nil {
				b.Close()
			}
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
			if (log.Len() == 0) != (c.warning == "") || !strings.Contains(log.String(), c.warning) {
				t.Errorf("logged %q, want %q", &log, c.warning)
			}
		})
	}
}

func TestCredentialsStayOutOfErrors(t *testing.T) {
	address := externalServer(t, true, true)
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
		if cancel(); err == nil || !strings.Contains(err.Error(), "--nats-url") || strings.Contains(err.Error()+log.String(), "hunter2") {
			t.Errorf("%s: got %v, and logged %q", url, err, &log)
		}
	}
}

func TestErrAgainOutranksItsCause(t *testing.T) {
	refusal := &jetstream.APIError{Code: 400, ErrorCode: jetstream.JSErrCodeStreamWrongLastSequence}
	if broker.Passing(refusal) || !broker.Passing(fmt.Errorf("%w: %w", broker.ErrAgain, refusal)) {
		t.Error("a refusal must be final by itself, and passing when the caller says so")
	}
}
