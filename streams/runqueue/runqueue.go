// Package runqueue carries offers and orders from the writer to executors.
// Delivery is at least once; only the writer's answer to a claim starts a run.
package runqueue

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	json "github.com/goccy/go-json"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
	"github.com/belfry/belfry/streams/broker"
)

const (
	ordersPrefix  = broker.InternalPrefix + "executor."
	reportSubject = broker.InternalPrefix + "roll"
	// pullLife is short on a cluster. A pull that an election has swallowed is only
	// noticed when it expires, and until then a frozen node's pull swallows an offer.
	pullLife = 750 * time.Millisecond
	pullGap  = 50 * time.Millisecond
)

// Consumer pulls the due frames of one class for a set of queues. Executors
// that serve the same set share one durable consumer.
type Consumer struct {
	broker   *broker.Broker
	config   jetstream.ConsumerConfig
	consumer jetstream.Consumer
	ensured  time.Time
}

// NewConsumer makes the consumer if it is missing. No queues means all.
func NewConsumer(ctx context.Context, b *broker.Broker, class task.Class, queues []string) (*Consumer, error) {
	c := &Consumer{broker: b, config: jetstream.ConsumerConfig{
		Durable: broker.ExecutorsPrefix + string(class), FilterSubject: broker.DueSubject(task.Route{Queue: "*", Class: class}),
		// The writer repeats an offer that nobody claims, so a new consumer needs no old ones.
		DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: 5 * time.Second, MaxDeliver: 3, MaxAckPending: broker.MaxAckPending, InactiveThreshold: time.Hour,
	}}
	queues = slices.Compact(slices.Sorted(slices.Values(queues)))
	if len(queues) > 0 {
		sum := sha256.Sum256([]byte(strings.Join(queues, " ")))
		c.config.Durable, c.config.FilterSubject = fmt.Sprintf("%s-%x", c.config.Durable, sum[:6]), ""
		for _, queue := range queues {
			c.config.FilterSubjects = append(c.config.FilterSubjects, broker.DueSubject(task.Route{Queue: queue, Class: class}))
		}
	}
	return c, broker.Retry(ctx, func() error { return c.ensure(ctx, broker.RequestTimeout) })
}

func (c *Consumer) ensure(ctx context.Context, timeout time.Duration) error {
	c.ensured = time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	consumer, err := c.broker.JS.CreateOrUpdateConsumer(ctx, broker.LogStream, c.config)
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == jetstream.JSErrCodeConsumerCreate {
		// It has a setting that NATS cannot change. Nothing is lost with it: the writer repeats its offers.
		if c.broker.JS.DeleteConsumer(ctx, broker.LogStream, c.config.Durable) == nil {
			consumer, err = c.broker.JS.CreateOrUpdateConsumer(ctx, broker.LogStream, c.config)
		}
	}
	if err != nil {
		return fmt.Errorf("make the consumer %s: %w", c.config.Durable, err)
	}
	c.consumer = consumer
	return nil
}

// Offer is one due frame.
type Offer struct {
	Tickets []protocol.Ticket
	msg     jetstream.Msg
}

// Ack says that the offer's claims have been answered. A lost ack only brings
// the offer back, to be refused.
func (o Offer) Ack() { _ = o.msg.Ack() }

// Next waits a moment for an offer. It returns one with no tickets if none came.
func (c *Consumer) Next(ctx context.Context) (Offer, error) {
	life := pullLife
	if c.broker.Embedded() {
		life = broker.RequestTimeout
	}
	pull, cancel := context.WithTimeout(ctx, life)
	defer cancel()
	msg, err := c.consumer.Next(jetstream.FetchContext(pull))
	switch {
	case ctx.Err() != nil, errors.Is(err, nats.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		return Offer{}, nil
	case err != nil:
		return Offer{}, c.recreate(ctx)
	}
	offer := Offer{msg: msg}
	for line := range bytes.Lines(msg.Data()) {
		var e struct {
			Run struct {
				ID       uuid.UUID  `json:"id"`
				Attempts []struct{} `json:"attempts"`
			} `json:"run"`
		}
		if err := json.Unmarshal(line, &e); err != nil {
			return Offer{}, fmt.Errorf("read an offer: %w", err)
		}
		offer.Tickets = append(offer.Tickets, protocol.Ticket{Run: e.Run.ID, Attempt: len(e.Run.Attempts) + 1})
	}
	return offer, nil
}

// recreate follows a failed pull. The consumer has been deleted, or it is electing a
// leader: then no answer comes, and waiting for one would delay the next pull.
func (c *Consumer) recreate(ctx context.Context) error {
	if time.Since(c.ensured) < time.Second {
		time.Sleep(pullGap)
	} else if err := c.ensure(ctx, 4*pullGap); !broker.Transient(err) {
		return err
	}
	return nil
}

// SendOrders tells an executor something, with no promise that it arrives.
func SendOrders(b *broker.Broker, executor string, orders *protocol.Orders) error {
	// Each hint holds a whole task, so it gets a message of its own.
	parts := []protocol.Orders{{Cancel: orders.Cancel, Discard: orders.Discard, Claim: orders.Claim}}
	for hint := range slices.Chunk(orders.Prepare, 1) {
		parts = append(parts, protocol.Orders{Prepare: hint})
	}
	for _, part := range parts {
		data, err := json.MarshalWithOption(part, json.DisableHTMLEscape())
		if err == nil {
			err = b.Conn.Publish(ordersPrefix+executor, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TakeOrders calls obey with each of an executor's orders, until stop is called.
func TakeOrders(b *broker.Broker, executor string, obey func(*protocol.Orders)) (stop func(), err error) {
	sub, err := b.Conn.Subscribe(ordersPrefix+executor, func(m *nats.Msg) {
		var orders protocol.Orders
		if json.Unmarshal(m.Data, &orders) == nil {
			obey(&orders)
		}
	})
	return func() { _ = sub.Unsubscribe() }, err
}

// RequestReports asks every executor to report now. A new writer knows of none until they do.
func RequestReports(b *broker.Broker) error { return b.Conn.Publish(reportSubject, nil) }

// OnReportRequest calls report whenever a writer asks, until stop is called.
func OnReportRequest(b *broker.Broker, report func()) (stop func(), err error) {
	sub, err := b.Conn.Subscribe(reportSubject, func(*nats.Msg) { report() })
	return func() { _ = sub.Unsubscribe() }, err
}
