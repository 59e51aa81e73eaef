package natsapi_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/streams/broker"
)

func TestAWrongTokenIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, option := range []nats.Option{nats.Token(""), nats.Token("bfy_a_b"), nats.UserInfo("BELFRY", "")} {
		if _, err := nats.Connect(s.NATSURL(), option, nats.Timeout(servertest.Patience)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("got %v", err)
		}
	}
}

func TestNoClientReachesTheStreamsOrTheNodes(t *testing.T) {
	t.Parallel()
	s := start(t)
	const mark = "stray"
	// Whatever got into Belfry's own account would pass this subscription.
	home := client{s.Log.Conn, t}.listen("*.*." + mark)
	targets := []string{
		"belfry.log." + mark, "belfry.audit." + mark, "$KV.BELFRY_TASKS." + mark, "belfry.internal." + mark, "belfry.inbox." + mark,
	}
	for _, token := range []string{s.As("m@example.com", "member").Token, s.Token} {
		c := connect(t, s.NATSURL(), token)
		for _, target := range targets {
			err := errors.Join(c.Publish(target, []byte("x")), c.PublishRequest("belfry.cmd.task.get", target, nil),
				c.PublishRequest("$SRV.PING", target, nil), c.PublishRequest("$JS.API.STREAM.INFO.BELFRY_LOG", target, nil))
			if err != nil {
				t.Fatal(err)
			}
		}
		for subject, body := range map[string]string{
			"$JS.API.STREAM.PURGE.BELFRY_LOG":                  "",
			"$JS.API.STREAM.DELETE.KV_BELFRY_TASKS":            "",
			"$JS.API.STREAM.CREATE.MINE":                       `{"name": "MINE", "subjects": ["belfry.internal.>"]}`,
			"$JS.API.STREAM.INFO.BELFRY_OUTPUT":                "",
			"$JS.API.CONSUMER.DELETE.BELFRY_LOG.due-request":   "",
			"$JS.API.CONSUMER.MSG.NEXT.BELFRY_LOG.due-request": "",
			"$JS.API.CONSUMER.CREATE.BELFRY_LOG":               `{"stream_name": "BELFRY_LOG", "config": {"name": "due-request"}}`,
			"$JS.API.CONSUMER.CREATE.BELFRY_LOG.c": `{"stream_name": "BELFRY_LOG", "config": {"Deliver_Subject": ` +
				`"belfry.internal.stray"}}`,
		} {
			if reply, err := c.Request(subject, []byte(body), servertest.Patience); err != nil ||
				!strings.Contains(string(reply.Data), `"code":403`) {
				t.Errorf("%s: got %+v, %v", subject, reply, err)
			}
		}
		must[api.Key](c, "key.create", "") // by now the earlier messages have been dealt with
	}
	if m, err := home.NextMsg(100 * time.Millisecond); err == nil {
		t.Errorf("a client reached %s", m.Subject)
	}
}

func TestOnlyAdminsReadTheBucketAndTheStreams(t *testing.T) {
	t.Parallel()
	s := start(t)
	created := s.Create(`{` + yearly + `}`)
	auditor, _ := jetstream.New(connect(t, s.NATSURL(), s.As("a@example.com", "auditor").Token).Conn)
	if _, err := auditor.KeyValue(t.Context(), broker.TasksBucket); err == nil || !strings.Contains(err.Error(), "only admins") {
		t.Errorf("an auditor got %v", err)
	}
	js, _ := jetstream.New(connect(t, s.NATSURL(), s.Token).Conn)
	bucket, err := js.KeyValue(t.Context(), broker.TasksBucket)
	if err != nil {
		t.Fatal(err)
	}
	servertest.Await(t, "the bucket has the task", func() bool {
		entry, err := bucket.Get(t.Context(), "task."+created.ID)
		return err == nil && strings.Contains(string(entry.Value()), created.ID)
	})
	for _, stream := range []string{broker.LogStream, broker.AuditStream} {
		consumer, err := js.CreateConsumer(t.Context(), stream, jetstream.ConsumerConfig{FilterSubject: "belfry.*.change"})
		if err != nil {
			t.Fatal(err)
		}
		m, err := consumer.Next(jetstream.FetchMaxWait(servertest.Patience))
		if err != nil || !strings.Contains(string(m.Data()), created.ID) || m.DoubleAck(t.Context()) != nil {
			t.Errorf("%s: %v", stream, err)
		}
	}
}

func TestUsersSeeOnlyTheirOwnTraffic(t *testing.T) {
	t.Parallel()
	s := start(t)
	ana := connect(t, s.NATSURL(), s.As("ana@example.com", "operator").Token)
	others := []*nats.Subscription{
		connect(t, s.NATSURL(), s.As("bo@example.com", "operator").Token).listen(">"), connect(t, s.NATSURL(), s.Token).listen(">"),
	}
	own := ana.listen("belfry.out.>")
	created := must[api.Task](ana, "task.create",
		`{"schedule": {"at": "2020-01-01T00:00:00Z"}, "action": {"nats": {"subject": "belfry.out.a.b", `+
			`"data": "ding", "headers": {"Kind": "k"}}}}`)
	m, err := own.NextMsg(servertest.Patience)
	if err != nil || m.Subject != "belfry.out.a.b" || string(m.Data) != "ding" || m.Header.Get("Kind") != "k" ||
		m.Header.Get("Belfry-Task-Id") != created.ID {
		t.Fatalf("got %+v, %v", m, err)
	}
	s.AwaitRun(created.ID, "succeeded")
	for _, sub := range append(others, own) {
		if m, err := sub.NextMsg(100 * time.Millisecond); err == nil {
			t.Errorf("a client on %s also got %s %s", sub.Subject, m.Subject, m.Data)
		}
	}
}

func TestLosingARightDisconnects(t *testing.T) {
	t.Parallel()
	s := start(t)
	bystander := connect(t, s.NATSURL(), s.Token, nats.NoReconnect())
	for user, change := range map[string]string{"a@example.com": `{"disabled": true}`, "b@example.com": `{"role": "member"}`} {
		c := connect(t, s.NATSURL(), s.As(user, "admin").Token, nats.NoReconnect())
		s.Must(http.StatusOK, "PATCH", "/v1/users/"+user, change)
		servertest.Await(t, change+" disconnects", c.IsClosed)
	}
	key := must[api.Key](bystander, "key.create", "")
	c := connect(t, s.NATSURL(), key.Token, nats.NoReconnect())
	s.Must(http.StatusNoContent, "DELETE", "/v1/keys/"+key.ID, "")
	servertest.Await(t, "revoking disconnects", c.IsClosed)
	must[api.Key](bystander, "key.create", "")
}

func TestClientsComeBackAfterNATSIsRevived(t *testing.T) {
	t.Parallel()
	s := start(t)
	c := connect(t, s.NATSURL(), s.Token, nats.ReconnectWait(10*time.Millisecond), nats.MaxReconnects(-1))
	if err := s.Log.Restart(); err != nil {
		t.Fatal(err)
	}
	servertest.Await(t, "a command is answered", func() bool {
		reply, err := c.Request("belfry.cmd.key.create", nil, time.Second)
		return err == nil && len(reply.Header) == 0
	})
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "tls.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err = errors.Join(err, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	s := start(t, "--tls-cert", file, "--tls-key", file)
	c := connect(t, s.NATSURL(), s.Token, nats.RootCAs(file))
	must[api.Key](c, "key.create", "")
	if !c.TLSRequired() {
		t.Error("TLS is optional")
	}
}
