package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

// appendAction ends a task's JSON with the job.
func appendAction(b []byte, url string, id int) []byte {
	b = append(append(b, `"action":{"http":{"url":"`...), url...)
	return append(sink.AppendBody(append(b, `","body":"`...), id), `"}}}`...)
}

func (p plan) appendTask(b []byte, i int) []byte {
	b = p.due(i).UTC().AppendFormat(append(b, `{"schedule":{"at":"`...), time.RFC3339Nano)
	b = append(append(b, `"},"queue":"`...), p.Queue...)
	return appendAction(append(b, `",`...), p.URL, p.First+i)
}

func (s *belfry) create(ctx context.Context, p plan, how pace) (timing, error) {
	return s.save(ctx, p.Count, how, p.appendTask)
}

// save creates count tasks over REST.
func (s *belfry) save(ctx context.Context, count int, how pace, appendTask func([]byte, int) []byte) (timing, error) {
	single, batch, bearer := "http://"+s.address+"/v1/tasks", "http://"+s.address+"/v1/tasks/batch", "Bearer "+s.token
	return drive(ctx, count, how, func(from, to int) error {
		req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
		defer fasthttp.ReleaseRequest(req)
		defer fasthttp.ReleaseResponse(resp)
		req.Header.SetMethod(fasthttp.MethodPost)
		req.Header.SetContentType("application/json")
		req.Header.Set("Authorization", bearer)
		body := req.SwapBody(nil)[:0]
		if how.Size == 1 {
			req.SetRequestURI(single)
			body = appendTask(body, from)
		} else {
			req.SetRequestURI(batch)
			body = append(body, `{"tasks":[`...)
			for i := from; i < to; i++ {
				body = append(appendTask(body, i), ',')
			}
			body = append(body[:len(body)-1], "]}"...)
		}
		req.SwapBody(body)
		if err := s.loader.Do(req, resp); err != nil {
			return err
		}
		// A batch answers 200 even when it refuses some of its tasks.
		if refusal := bytes.Index(resp.Body(), []byte(`"error":`)); refusal >= 0 || resp.StatusCode() >= 300 {
			return fmt.Errorf("create: status %d: %.300s", resp.StatusCode(), resp.Body()[max(refusal, 0):])
		}
		return nil
	})
}

// createOverNATS creates each job with a request of its own, on one connection, as NATS clients do.
func (s *belfry) createOverNATS(ctx context.Context, p plan, how pace) (timing, error) {
	conn, err := nats.Connect("nats://"+s.natsAddress, nats.Token(s.token))
	if err != nil {
		return timing{}, err
	}
	defer conn.Close()
	return drive(ctx, p.Count, pace{1, how.Callers}, func(i, _ int) error {
		reply, err := conn.Request("belfry.cmd.task.create", p.appendTask(make([]byte, 0, 192), i), time.Minute)
		if err == nil && reply.Header.Get("Nats-Service-Error-Code") != "" {
			err = fmt.Errorf("create: %.300s", reply.Data)
		}
		return err
	})
}
