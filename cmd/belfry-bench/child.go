package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"github.com/valyala/fasthttp"

	"github.com/belfry/belfry/cmd/belfry-bench/sink"
)

// childCommand is the first argument with which the benchmark starts itself as the sink or a peer's worker.
const childCommand = "child"

// role is what a child process is to be.
type role struct {
	Name string `json:"name"`
	// Address is where the sink listens, or where a worker finds its store.
	Address string `json:"address"`
	tuning
}

// child is a process that takes its role as JSON in its last argument, prints
// one JSON value when it is ready, and ends when its input does.
type child struct {
	requests *json.Encoder
	replies  *json.Decoder
}

func (g *group) launchChild(r role, program string, args ...string) (*child, error) {
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, append(args, string(encoded))...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	p, err := g.launch(cmd, os.Kill)
	if err != nil {
		return nil, err
	}
	c := &child{json.NewEncoder(in), json.NewDecoder(out)}
	if err := c.replies.Decode(new(bool)); err != nil {
		log, _ := os.ReadFile(p.log)
		return nil, fmt.Errorf("start %s: %w: %s", r.Name, err, tail(log))
	}
	return c, nil
}

func (g *group) launchSelf(r role) error {
	self, err := os.Executable()
	if err == nil {
		_, err = g.launchChild(r, self, childCommand)
	}
	return err
}

func runChild(ctx context.Context, encoded string) error {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	work := map[string]func(context.Context, role) error{"sink": serveSink, riverName: workRiver, asynqName: workAsynq}[r.Name]
	if work == nil {
		return fmt.Errorf("no child is called %q", r.Name)
	}
	if err := work(ctx, r); err != nil {
		return err
	}
	fmt.Println("true")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func serveSink(ctx context.Context, r role) error {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", r.Address)
	if err != nil {
		return err
	}
	server := &fasthttp.Server{Handler: sink.Handler(), NoDefaultServerHeader: true, NoDefaultDate: true, NoDefaultContentType: true}
	go func() { _ = server.Serve(l) }() // its end shows as an error at whoever reads the sink
	return nil
}
