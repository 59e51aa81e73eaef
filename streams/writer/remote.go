package writer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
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
	updatePrefix  = broker.InternalPrefix + "update."
	// A reply comes in parts, because the tasks in it can exceed what one
	// message may hold. Each says how many are still to come.
	replyPart  = 512 << 10
	leftHeader = "Belfry-Left"

	nodeHeader   = "Belfry-Node"
	serialHeader = "Belfry-Serial"
)

type reply struct {
	Result     ledger.Result
	Err        *problem.Error `json:",omitempty"`
	NotLeading bool           `json:",omitempty"`
	Unclear    bool           `json:",omitempty"`
}

// envelope is a request but for its command, which follows it as a second JSON value.
type envelope struct {
	Request ledger.Request
	Command string
}

// pack writes values as compressed JSON Lines.
func pack(values ...any) ([]byte, error) {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	for _, v := range values {
		if err := out.Encode(v); err != nil {
			return nil, err
		}
	}
	return s2.Encode(nil, text.Bytes()), nil
}

// unpack reads the first value, and returns the lines after it.
func unpack[T any](data []byte, v *T) (rest []byte, err error) {
	text, err := s2.Decode(nil, data)
	if err != nil {
		return nil, err
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	return rest, json.Unmarshal(first, v)
}

func packRequest(c *ledger.Request) ([]byte, error) {
	return pack(envelope{*c, ledger.CommandName(c.Command)}, c.Command)
}

func unpackRequest(data []byte) (*ledger.Request, error) {
	var head envelope
	body, err := unpack(data, &head)
	if err == nil {
		head.Request.Command, err = ledger.NewCommand(head.Command)
	}
	if err != nil {
		return nil, err
	}
	return &head.Request, json.Unmarshal(body, head.Request.Command)
}

// inOrder takes executors' updates in the order of their sending, and drops one
// that a later try has overtaken: a claim granted to it would never be heard of,
// and its run would stand as running for as long as the executor lived.
func (n *Node) inOrder() nats.MsgHandler {
	type sender struct {
		serial uint64
		heard  time.Time
	}
	senders := map[string]sender{}
	return func(m *nats.Msg) {
		id := m.Header.Get(nodeHeader)
		serial, _ := strconv.ParseUint(m.Header.Get(serialHeader), 10, 64)
		last, known := senders[id]
		if !known {
			maps.DeleteFunc(senders, func(_ string, s sender) bool { return time.Since(s.heard) > time.Hour })
		}
		if serial > last.serial {
			senders[id] = sender{serial, time.Now()}
			finish := n.take(m)
			go finish()
		}
	}
}

// take queues another node's command. The function that it returns waits for the result and sends it.
func (n *Node) take(m *nats.Msg) (finish func()) {
	var waiting *request
	c, err := unpackRequest(m.Data)
	if err == nil {
		waiting, err = n.enqueue(c)
	}
	return func() {
		var result ledger.Result
		if err == nil {
			result, err = n.await(context.Background(), waiting)
		}
		n.respond(m, result, err)
	}
}

func (n *Node) respond(m *nats.Msg, result ledger.Result, err error) {
	r := reply{Result: result}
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

// submitRemote sends a command to the node that leads.
func (n *Node) submitRemote(ctx context.Context, c *ledger.Request) (ledger.Result, error) {
	leader, deposed := n.peers.current()
	if leader == "" || leader == n.ID {
		return ledger.Result{}, errNotLeading
	}
	data, err := packRequest(c)
	if err != nil {
		return ledger.Result{}, err
	}
	serial, parts := n.replies.expect()
	defer n.replies.forget(serial)
	m := &nats.Msg{Subject: commandPrefix + leader, Reply: n.replies.inbox + serial, Data: data}
	if c.Update() != nil {
		m.Subject, m.Header = updatePrefix+leader, nats.Header{nodeHeader: {n.ID}, serialHeader: {serial}}
	}
	if err := n.cfg.Log.Conn.PublishMsg(m); errors.Is(err, nats.ErrMaxPayload) {
		return ledger.Result{}, problem.New(problem.TooLarge, "the request is larger than this NATS cluster's max_payload")
	} else if errors.Is(err, nats.ErrReconnectBufExceeded) {
		return ledger.Result{}, errNotLeading
	} else if err != nil {
		return ledger.Result{}, unclearError{err}
	}
	timeout := failoverWait
	if repeatable(c) {
		timeout = broker.RequestTimeout
	}
	limit := time.NewTimer(timeout)
	defer limit.Stop()
	for data = nil; ; {
		select {
		case m := <-parts:
			left := m.Header.Get(leftHeader)
			if left == "" {
				return ledger.Result{}, errNotLeading // NATS says that nobody listens
			}
			data = append(data, m.Data...)
			if left == "0" {
				return readReply(data)
			}
		case <-deposed:
			// A leader that steps down in good order still answers what it took.
			deposed = nil
			limit.Reset(timeout / 10)
		case <-limit.C:
			return ledger.Result{}, unclearError{context.DeadlineExceeded}
		case <-ctx.Done():
			return ledger.Result{}, unclearError{ctx.Err()}
		}
	}
}

func readReply(data []byte) (ledger.Result, error) {
	var r reply
	switch _, err := unpack(data, &r); {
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
