package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	json "github.com/goccy/go-json"
	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/broker"
)

const (
	commandPrefix = broker.InternalPrefix + "writer."
	// A reply comes in parts, because the tasks in it can exceed what one
	// message may hold. Each says how many are still to come.
	replyPart  = 512 << 10
	leftHeader = "Belfry-Left"
)

type reply struct {
	Result     ledger.Result
	Err        *problem.Error `json:",omitempty"`
	NotLeading bool           `json:",omitempty"`
	Unclear    bool           `json:",omitempty"`
}

func pack[T any](v *T) ([]byte, error) {
	text, err := json.MarshalWithOption(v, json.DisableHTMLEscape())
	return s2.Encode(nil, text), err
}

func unpack[T any](data []byte, v *T) error {
	text, err := s2.Decode(nil, data)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}

// serveOthers takes other nodes' commands while this one leads.
func (n *Node) serveOthers() (stop func(), err error) {
	sub, err := n.cfg.Log.Conn.Subscribe(commandPrefix+n.ID, func(m *nats.Msg) { go n.answerOther(m) })
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Drain() }, nil
}

func (n *Node) answerOther(m *nats.Msg) {
	var c ledger.Command
	var r reply
	err := unpack(m.Data, &c)
	if err == nil {
		r.Result, err = n.submitHere(context.Background(), &c)
	}
	_, r.Unclear = errors.AsType[unclearError](err)
	r.NotLeading, r.Err = errors.Is(err, errNotLeading), problem.From(err)
	data, err := pack(&r)
	if err != nil {
		n.cfg.Logger.Error().Err(err).Msg("cannot encode a reply")
		return
	}
	left := (len(data) - 1) / replyPart
	for part := range slices.Chunk(data, replyPart) {
		// The caller gives up by itself if a part is lost.
		_ = m.RespondMsg(&nats.Msg{Data: part, Header: nats.Header{leftHeader: {strconv.Itoa(left)}}})
		left--
	}
}

// submitThere sends a command to the node that leads.
func (n *Node) submitThere(ctx context.Context, c *ledger.Command) (ledger.Result, error) {
	leader, deposed := n.peers.current()
	if leader == "" || leader == n.ID {
		return ledger.Result{}, errNotLeading
	}
	data, err := pack(c)
	if err != nil {
		return ledger.Result{}, err
	}
	conn, parts := n.cfg.Log.Conn, make(chan *nats.Msg, 256)
	inbox := conn.NewInbox()
	sub, err := conn.ChanSubscribe(inbox, parts)
	if err != nil {
		return ledger.Result{}, errNotLeading
	}
	defer func() { _ = sub.Unsubscribe() }()
	if err := conn.PublishRequest(commandPrefix+leader, inbox, data); errors.Is(err, nats.ErrMaxPayload) {
		return ledger.Result{}, problem.New(problem.TooLarge, "the request is larger than this NATS cluster's max_payload")
	} else if err != nil {
		return ledger.Result{}, errNotLeading
	}
	patience := failoverWait
	if repeatable(c) {
		patience = broker.Patience
	}
	limit := time.NewTimer(patience)
	defer limit.Stop()
	for data = nil; ; {
		select {
		case m := <-parts:
			left := m.Header.Get(leftHeader)
			if left == "" {
				return ledger.Result{}, errNotLeading // NATS says that nobody listens
			}
			if data = append(data, m.Data...); left == "0" {
				return readReply(data)
			}
		case <-deposed:
			// A leader that steps down in good order still answers what it took.
			deposed = nil
			limit.Reset(beatGap)
		case <-limit.C:
			return ledger.Result{}, unclearError{context.DeadlineExceeded}
		case <-ctx.Done():
			return ledger.Result{}, unclearError{ctx.Err()}
		}
	}
}

func readReply(data []byte) (ledger.Result, error) {
	var r reply
	switch err := unpack(data, &r); {
	case err != nil:
		return r.Result, unclearError{fmt.Errorf("read the scheduler's reply: %w", err)}
	case r.NotLeading:
		return r.Result, errNotLeading
	case r.Unclear:
		return r.Result, unclearError{r.Err}
	case r.Err != nil:
		return r.Result, r.Err
	}
	return r.Result, nil
}
