package natsapi

import (
	"context"
	"encoding/json" // as NATS has: a request that is checked here must read the same there
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/adapters/internal/action/publish"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/streams/broker"
)

// Admit judges the token that a client of the embedded server connects with.
func (a *API) Admit(token string) (broker.Pass, bool) {
	c, err := a.service.Authenticate(context.Background(), token, via)
	if err != nil {
		return broker.Pass{}, false
	}
	u := c.User
	return broker.Pass{
		User: strconv.Itoa(int(u.ID)), Role: string(u.Role), Out: publish.OwnerPrefix(u.ID), Reads: u.May(account.Administer, 0),
	}, true
}

// Serve answers a token's clients: their commands, and what they ask of JetStream.
func (a *API) Serve(conn *nats.Conn, token string) (stop func(), err error) {
	if stop, err = a.Attach(conn, token); err != nil {
		return nil, err
	}
	if _, err = conn.Subscribe("$JS.>", func(m *nats.Msg) { a.relay(m, token) }); err == nil {
		err = conn.Flush() // the client's first request must find the subscriptions
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// relay repeats a reading request in Belfry's own account. Importing the API
// would not do: permissions cannot look at where a consumer delivers.
func (a *API) relay(m *nats.Msg, token string) {
	err := errors.New("only admins may read the streams and the bucket")
	if pass, _ := a.Admit(token); pass.Reads {
		err = onlyReads(m)
	}
	if err == nil {
		err = a.repeat(m)
	}
	if err != nil && m.Reply != "" {
		refusal, _ := json.Marshal(map[string]jetstream.APIError{"error": {Code: 403, Description: err.Error()}})
		_ = m.Respond(refusal) // the client has gone
	}
}

func (a *API) repeat(m *nats.Msg) error {
	if m.Reply == "" || strings.HasPrefix(m.Subject, "$JS.API.DIRECT.") || strings.HasPrefix(m.Subject, "$JS.API.CONSUMER.MSG.NEXT.") {
		// Stored messages go straight to the client's inbox, which an admin's account imports.
		return a.home.PublishRequest(m.Subject, m.Reply, m.Data)
	}
	// The API's own answers come from the system account, and pass no second import.
	reply, err := a.home.Request(m.Subject, m.Data, 5*broker.RequestTimeout)
	if err != nil {
		return err
	}
	return m.Respond(reply.Data)
}

var (
	readable = []string{broker.LogStream, broker.AuditStream, broker.TasksStream}
	// general requests name no stream.
	general = []string{"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST"}
	// reading requests go on with the name of a stream.
	reading = []string{
		"STREAM.INFO.", "STREAM.MSG.GET.", "DIRECT.GET.", "CONSUMER.CREATE.", "CONSUMER.DURABLE.CREATE.",
		"CONSUMER.INFO.", "CONSUMER.NAMES.", "CONSUMER.LIST.", "CONSUMER.MSG.NEXT.", "CONSUMER.DELETE.",
	}

	errInbox     = errors.New("replies and deliveries must go to " + broker.ClientInbox + ">")
	errExecutors = errors.New("the executors' consumers are not open to clients")
	errReadOnly  = errors.New("clients may only read, and only " + strings.Join(readable, ", "))
)

func onlyReads(m *nats.Msg) error {
	inbox := func(subject string) bool { return subject == "" || strings.HasPrefix(subject, broker.ClientInbox) }
	switch {
	case !inbox(m.Reply):
		return errInbox
	case strings.Contains(m.Subject, "."+broker.ExecutorsPrefix):
		return errExecutors
	case slices.Contains(general, m.Subject), strings.HasPrefix(m.Subject, "$JS.ACK."), strings.HasPrefix(m.Subject, "$JS.FC."):
		return nil
	}
	for _, request := range reading {
		rest, ok := strings.CutPrefix(m.Subject, "$JS.API."+request)
		if stream, _, _ := strings.Cut(rest, "."); !ok || !slices.Contains(readable, stream) {
			continue
		}
		if !strings.HasSuffix(request, "CREATE.") {
			return nil
		}
		var create struct{ Config jetstream.ConsumerConfig }
		switch err := json.Unmarshal(m.Data, &create); {
		case err != nil:
			return err
		case !inbox(create.Config.DeliverSubject):
			return errInbox
		case strings.HasPrefix(create.Config.Name, broker.ExecutorsPrefix), strings.HasPrefix(create.Config.Durable, broker.ExecutorsPrefix):
			return errExecutors
		}
		return nil
	}
	return errReadOnly
}
