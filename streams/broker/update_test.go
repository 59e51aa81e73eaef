package broker_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
	"github.com/belfry/belfry/streams/runqueue"
)

func open(t *testing.T, cfg broker.Config) *broker.Broker {
	b := sure(broker.Open(t.Context(), cfg))
	t.Cleanup(b.Close)
	return b
}

func TestStreamsAreBroughtUpToDate(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), externalURL(t, setup{})
	js := jetStream(t, url)
	for _, name := range broker.Streams {
		// NATS 2.11 drops the first. An operator has set the rest.
		cfg := new(broker.Broker).StreamConfig(name)
		cfg.AllowAtomicPublish, cfg.AllowMsgTTL, cfg.AllowDirect, cfg.MaxAge, cfg.MaxBytes = false, false, false, time.Hour, 1<<20
		cfg.Compression, cfg.Metadata = jetstream.S2Compression, map[string]string{"team": "billing"}
		sure(js.CreateStream(ctx, cfg))
	}
	sure(js.Publish(ctx, broker.AuditSubject, []byte("from before")))

	var log bytes.Buffer
	b := open(t, broker.Config{URL: url, Log: zerolog.New(&log)})
	for _, want := range []int{len(broker.Streams), 0} {
		log.Reset()
		if err := b.UpdateStreams(ctx); err != nil || strings.Count(log.String(), "up to date") != want {
			t.Fatalf("got %v and %s, want %d updates", err, &log, want)
		}
	}
	for _, name := range broker.Streams {
		got, want := sure(js.Stream(ctx, name)).CachedInfo().Config, b.StreamConfig(name)
		if got.MaxAge != 0 || got.MaxBytes != -1 ||
			got.AllowAtomicPublish != want.AllowAtomicPublish || got.AllowMsgTTL != want.AllowMsgTTL {
			t.Errorf("%s is not up to date: %+v", name, got)
		}
		if got.Compression != jetstream.S2Compression || got.Metadata["team"] != "billing" {
			t.Errorf("%s lost the operator's settings: %+v", name, got)
		}
	}
	if err := b.PublishAll(ctx, []*nats.Msg{{Subject: broker.AuditSubject}, {Subject: broker.AuditSubject}}); err != nil {
		t.Errorf("a batch gave %v", err)
	}
	if msgs := sure(b.Read(ctx, broker.AuditStream, "", 1, 10)); len(msgs) != 3 || string(msgs[0].Data) != "from before" {
		t.Errorf("the stream holds %v", msgs)
	}
}

func TestNewStreamsNeedNoUpdate(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	b := open(t, broker.Config{URL: externalURL(t, setup{}), Log: zerolog.New(&log)})
	if err := b.UpdateStreams(t.Context()); err != nil || log.Len() > 0 {
		t.Errorf("got %v and %s", err, &log)
	}
}

func TestAStreamThatCannotBeUpdatedIsRefused(t *testing.T) {
	t.Parallel()
	url := externalURL(t, setup{})
	cfg := new(broker.Broker).StreamConfig(broker.LogStream)
	cfg.Storage = jetstream.MemoryStorage
	sure(jetStream(t, url).CreateStream(t.Context(), cfg))
	if err := open(t, broker.Config{URL: url}).UpdateStreams(t.Context()); err == nil || !strings.Contains(err.Error(), "kept in memory") {
		t.Errorf("got %v", err)
	}
}

func TestConsumersAreBroughtUpToDate(t *testing.T) {
	t.Parallel()
	b := open(t, broker.Config{URL: externalURL(t, setup{})})
	for class, old := range map[task.Class]jetstream.ConsumerConfig{
		task.Jars:     {DeliverPolicy: jetstream.DeliverNewPolicy, MaxAckPending: 1},
		task.Commands: {DeliverPolicy: jetstream.DeliverAllPolicy}, // NATS cannot change this
	} {
		old.Durable = broker.ExecutorsPrefix + string(class)
		sure(b.JS.CreateConsumer(t.Context(), broker.LogStream, old))
		sure(runqueue.NewConsumer(t.Context(), b, class, nil))
		got := sure(b.JS.Consumer(t.Context(), broker.LogStream, old.Durable)).CachedInfo().Config
		if got.DeliverPolicy != jetstream.DeliverNewPolicy || got.MaxAckPending != broker.MaxAckPending {
			t.Errorf("%s: %+v", class, got)
		}
	}
}
