// Package natsapi serves the service as a NATS micro service, on belfry.cmd.<noun>.<verb>.
package natsapi

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	json "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/rs/zerolog"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/streams/broker"
)

const via = api.ViaNATS

// API answers commands on any number of connections.
type API struct {
	service *service.Service
	backend *operation.Backend
	// home is Belfry's own connection.
	home *nats.Conn
	log  zerolog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	jobs    chan job
	vacancy chan struct{}
	// working is read-locked for each command in hand.
	working sync.RWMutex
}

// job is one command, and the connection that it came on.
type job struct {
	micro.Request
	op   *operation.Operation
	conn *nats.Conn
	// token is the one that the client connected with, if Belfry has seen it.
	token string
}

// New makes the API. It answers nothing until Attach or Serve is called.
func New(svc *service.Service, home *nats.Conn, log zerolog.Logger) *API {
	a := &API{
		service: svc, home: home, log: log.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}),
		jobs: make(chan job), vacancy: make(chan struct{}, maxWorkers),
	}
	a.backend = &operation.Backend{Service: svc, Log: a.log}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	return a
}

// Close answers the commands in hand. Later ones are refused.
func (a *API) Close() {
	defer time.AfterFunc(time.Second, a.cancel).Stop()
	a.working.Lock()
	defer a.working.Unlock()
	a.cancel()
}

// Attach answers the commands on a connection. Nodes share them by queue group.
// token stands in for a missing Authorization header.
func (a *API) Attach(conn *nats.Conn, token string) (stop func(), err error) {
	svc, err := micro.AddService(conn, micro.Config{
		Name: "belfry", Version: "1.0.0", QueueGroup: "belfry", Description: "Runs jars, HTTP calls and commands on calendar schedules.",
	})
	if err != nil {
		return nil, err
	}
	stop = func() { _ = svc.Stop() } // it fails only on a connection that is gone
	for i := range operation.All {
		op, waiting := &operation.All[i], new(line)
		if op.Command == "" {
			continue
		}
		err = errors.Join(err, svc.AddEndpoint(strings.ReplaceAll(op.Command, ".", "-"),
			micro.HandlerFunc(func(r micro.Request) { a.take(waiting, job{r, op, conn, token}) }),
			micro.WithEndpointSubject(broker.CommandPrefix+op.Command), micro.WithEndpointMetadata(map[string]string{"rest": op.Route})))
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func errStopping() error {
	return problem.New(problem.Unavailable, "the server is stopping").Try("try again in a moment")
}

func (a *API) work(j job) {
	defer func() { <-a.vacancy }()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for {
		a.working.RLock()
		err := a.carryOut(j, encoder)
		if err == nil && j.Reply() != "" {
			if errors.Is(j.conn.Publish(j.Reply(), bytes.TrimSuffix(out.Bytes(), []byte("\n"))), nats.ErrMaxPayload) {
				err = problem.New(problem.TooLarge, "the command was carried out, but its answer does not fit in a NATS message").
					Try("send fewer tasks at once")
			}
		}
		if err != nil {
			a.refuse(j, err)
		}
		a.working.RUnlock()
		out.Reset()
		if out.Cap() > 64<<10 {
			out = bytes.Buffer{}
		}
		select {
		case j = <-a.jobs:
		case <-a.ctx.Done():
			return
		}
	}
}

func (a *API) carryOut(j job, out *json.Encoder) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // as net/http does for a request
			err = problem.New(problem.Internal, "%s failed: %v", j.op.Command, cause)
		}
	}()
	if a.ctx.Err() != nil {
		return errStopping()
	}
	token, authorization := j.token, j.header("Authorization")
	if authorization != "" {
		token = service.Bearer(authorization)
	}
	c, err := a.service.Authenticate(a.ctx, token, via)
	if err != nil {
		return err
	}
	c.Reason, c.IdempotencyKey, c.IfMatch = j.header("Belfry-Reason"), j.header("Idempotency-Key"), j.header("If-Match")
	c.Owner = j.header("Belfry-Owner")
	if err := j.op.Check(c, int64(len(j.Data()))); err != nil {
		return err
	}
	ctx, done := context.WithCancel(a.ctx)
	defer done()
	if err := a.service.Admit(ctx, c); err != nil {
		return err
	}
	return j.op.Reply(&operation.Call{Context: ctx, Backend: a.backend, Caller: c, Via: via, Data: j.Data()}, out)
}

// header ignores letter case as HTTP does. NATS would not, and an
// idempotency-key in lower case would silently do nothing.
func (j job) header(name string) string {
	for given, values := range j.Headers() {
		if strings.EqualFold(given, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

func (a *API) refuse(j job, err error) {
	err = service.Refusal(err)
	p := api.ProblemVia(via, err)
	if j.Reply() == "" || p.Code == problem.Internal {
		a.log.Warn().Err(err).Str("subject", j.Subject()).Msg("a NATS command failed")
	}
	if j.Reply() == "" {
		return
	}
	// The header is fixed text: the detail can quote what the caller wrote.
	header := nats.Header{micro.ErrorHeader: {string(p.Code)}, micro.ErrorCodeHeader: {strconv.Itoa(p.Status)}}
	if after := p.GetHeaders().Get("Retry-After"); after != "" {
		header.Set("Retry-After", after)
	}
	body, _ := json.Marshal(p)
	_ = j.conn.PublishMsg(&nats.Msg{Subject: j.Reply(), Header: header, Data: body}) // the client has gone
}
