package broker_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/streams/broker"
)

func jetStream(t *testing.T, url string) jetstream.JetStream {
	conn := sure(nats.Connect(url))
	t.Cleanup(conn.Close)
	return sure(jetstream.New(conn))
}

func TestUnfitServersAreRefusedBeforeAnyStreamIsMade(t *testing.T) {
	t.Parallel()
	const lax = "`sync_interval: always` in the jetstream block of lone"
	for name, c := range map[string]struct {
		setup
		trusted bool
		refusal string
	}{
		"fit":                 {},
		"lax":                 {setup: setup{lax: true}, refusal: lax},
		"lax and vouched for": {setup: setup{lax: true}, trusted: true, refusal: lax},
		"unknown":             {setup: setup{closed: true}, refusal: "--nats-trust-sync"},
		"vouched for":         {setup: setup{closed: true}, trusted: true},
		"small messages":      {setup: setup{top: "max_payload: 512KB"}, refusal: "lone has 512 KiB"},
		"few streams":         {setup: setup{limits: "max_streams: 6"}, refusal: "max_streams is 6 and must be 7"},
		"few consumers":       {setup: setup{limits: "max_consumers: 2"}, refusal: "max_consumers is 2"},
		"few acks":            {setup: setup{limits: "max_ack_pending: 1000"}, refusal: "max_ack_pending is 1000"},
		"sizes required":      {setup: setup{limits: "max_bytes_required: true"}, refusal: "max_bytes_required"},
		"little disk":         {setup: setup{limits: "max_file: 1MB"}, refusal: "max_file is 1.0 MiB and must be more than 2.0 MiB"},
		"just enough": {
			setup: setup{limits: "max_file: 3MB, max_mem: 0, max_streams: 7, max_consumers: 16, max_ack_pending: 10000"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := broker.Config{URL: externalURL(t, c.setup), TrustSync: c.trusted, Bytes: 2 << 20}
			for range 2 { // a second start finds the first one's streams
				b, err := broker.Open(t.Context(), cfg)
				if err == nil {
					b.Close()
				}
				if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("got %v, want %q", err, c.refusal)
				}
			}
			if made := sure(jetStream(t, cfg.URL).AccountInfo(t.Context())).Streams; c.refusal != "" && made > 0 {
				t.Errorf("%d streams were made", made)
			}
		})
	}
}

func TestEveryListedServerIsLookedAt(t *testing.T) {
	t.Parallel()
	url := externalURL(t, setup{}) + "," + externalURL(t, setup{top: "server_name: other, max_payload: 64KB"})
	if _, err := broker.Open(t.Context(), broker.Config{URL: url}); err == nil || !strings.Contains(err.Error(), "other has 64 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestARunningNodeStopsOnceLaxServersCouldLoseAWrite(t *testing.T) {
	t.Parallel()
	fit, lax := jetStream(t, externalURL(t, setup{})).Conn(), jetStream(t, externalURL(t, setup{lax: true})).Conn()
	if err := errors.Join(broker.RecheckSync(t.Context(), fit, 1), broker.RecheckSync(t.Context(), lax, 3)); err != nil {
		t.Errorf("a fit server, or one lax replica of three, gave %v", err)
	}
	if broker.RecheckSync(t.Context(), lax, 1) == nil {
		t.Error("the only replica is lax, and the node goes on")
	}
}
