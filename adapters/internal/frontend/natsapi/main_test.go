package natsapi_test

import (
	"encoding/json"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const yearly = `"schedule": {"cron": "0 0 1 1 *"}, "action": {"http": {"url": "http://127.0.0.1:9/"}}`

func start(t testing.TB, flags ...string) *servertest.Server {
	t.Helper()
	return servertest.Start(t, append(flags, "--nats-listen", "127.0.0.1:0")...)
}

type client struct {
	*nats.Conn
	t testing.TB
}

func connect(t testing.TB, url, token string, options ...nats.Option) client {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := nats.Connect(url, append(options, nats.Token(token), nats.Timeout(servertest.Patience), quiet)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return client{conn, t}
}

// ask sends a command. headers holds names and values in turn. The status of a success is "".
func (c client) ask(command, body string, headers ...string) (status, answer string) {
	c.t.Helper()
	m := nats.NewMsg("belfry.cmd." + command)
	m.Data = []byte(body)
	for i := 0; i < len(headers); i += 2 {
		m.Header.Set(headers[i], headers[i+1])
	}
	reply, err := c.RequestMsg(m, servertest.Patience)
	if err != nil {
		c.t.Fatalf("%s: %v", command, err)
	}
	return reply.Header.Get(micro.ErrorCodeHeader), string(reply.Data)
}

func must[T any](c client, command, body string, headers ...string) (answer T) {
	c.t.Helper()
	status, text := c.ask(command, body, headers...)
	if err := json.Unmarshal([]byte(text), &answer); status != "" || err != nil {
		c.t.Fatalf("%s: %s %s", command, status, text)
	}
	return answer
}

func (c client) listen(subject string) *nats.Subscription {
	c.t.Helper()
	sub, err := c.SubscribeSync(subject)
	if err == nil {
		err = c.Flush()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return sub
}
