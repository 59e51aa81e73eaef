package web

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/service"
)

func (c *Console) runRoutes() {
	svc := c.service
	c.handle("GET /ui/runs", func(r *request) error {
		page, err := svc.Runs(r, r.Caller, service.RunQuery{Status: r.query("status"), Paging: r.paging()})
		return showList(r, "runs", page, err)
	})
	c.handle("GET /ui/runs/{id}", func(r *request) error {
		run, err := svc.Run(r, r.Caller, r.path("id"))
		if err != nil {
			return err
		}
		return r.show("run", run)
	})
	c.handle("GET /ui/runs/{id}/output", c.output)
	c.handle("POST /ui/runs/{id}/cancel", func(r *request) error {
		run, err := svc.CancelRun(r, r.Caller, r.path("id"))
		return r.done(err, "/ui/runs/"+run.ID, "Told the run to stop.")
	})
	c.handle("POST /ui/runs/{id}/retry", func(r *request) error {
		run, err := svc.RetryRun(r, r.Caller, r.path("id"))
		return r.done(err, "/ui/runs/"+run.ID, "The run gets another go.")
	})
}

func (c *Console) output(r *request) error {
	attempt, err := number(r.query("attempt"), "attempt", strconv.Atoi)
	if err != nil {
		return err
	}
	send, err := c.service.Output(r, r.Caller, r.path("id"), service.OutputQuery{Attempt: attempt, Follow: r.query("follow") != ""})
	if err != nil {
		return err
	}
	r.out.Header().Set("Content-Type", "text/plain; charset=utf-8")
	r.out.Header().Set("X-Accel-Buffering", "no")
	out := rest.Stream{ResponseWriter: r.out}
	if _, err = out.Write(nil); cmp.Or(err, send(out)) != nil {
		panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
	}
	return nil
}
