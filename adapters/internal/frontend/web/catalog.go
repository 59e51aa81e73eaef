package web

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

func (c *Console) catalogRoutes() {
	svc := c.service
	addList(c, "jars", svc.Jars)
	c.handle("POST /ui/jars", c.uploadJar)
	c.handle("POST /ui/jars/delete", func(r *request) error {
		return r.done(svc.DeleteJar(r, r.Caller, r.field("name"), false), "/ui/jars", "Deleted the jar %s.", r.field("name"))
	})

	addList(c, "secrets", svc.Secrets)
	c.handle("POST /ui/secrets", func(r *request) error {
		secret, _, err := svc.PutSecret(r, r.Caller, r.field("name"), api.SecretValue{Value: r.text("value")})
		return r.done(err, "/ui/secrets", "Saved. Tasks use it as ${secret:%s}.", secret.Name)
	})
	c.handle("POST /ui/secrets/delete", func(r *request) error {
		return r.done(svc.DeleteSecret(r, r.Caller, r.field("name")), "/ui/secrets", "Deleted the secret %s.", r.field("name"))
	})

	c.handle("GET /ui/queues", func(r *request) error {
		page, err := svc.Queues(r, r.Caller, r.paging())
		return showList(r, "queues", page, err)
	})
	c.handle("POST /ui/queues", c.saveQueue)
	c.handle("POST /ui/queues/delete", func(r *request) error {
		return r.done(svc.DeleteQueue(r, r.Caller, r.field("name")), "/ui/queues", "Deleted the queue %s.", r.field("name"))
	})

	c.handle("GET /ui/cluster", func(r *request) error {
		cluster, err := svc.Cluster(r, r.Caller)
		if err != nil {
			return err
		}
		return r.show("cluster", cluster)
	})
	c.handle("POST /ui/release", func(r *request) error {
		return r.done(svc.Release(r, r.Caller, api.Release{Missed: r.field("missed")}), home, "Runs start again.")
	})
}

func (c *Console) saveQueue(r *request) error {
	concurrency, concurrencyErr := number(r.field("concurrency"), "concurrency", strconv.Atoi)
	rate, err := number(r.field("rate"), "rate", parseFloat)
	if err = cmp.Or(concurrencyErr, err); err != nil {
		return err
	}
	given := api.Queue{Concurrency: concurrency, Rate: rate, Paused: r.field("paused") != "", Owners: api.SplitUsers(r.field("owners"))}
	r.IfMatch = r.field("version")
	q, _, err := c.service.PutQueue(r, r.Caller, r.field("name"), given)
	return r.done(err, "/ui/queues", "Saved the queue %s.", q.Name)
}

func (c *Console) uploadJar(r *request) error {
	if r.in.ContentLength > api.MaxJarSize+maxForm {
		return service.JarTooLarge()
	}
	name, file, err := r.upload()
	if err != nil {
		return err
	}
	upload, err := c.service.ReceiveJar(r.Caller, file)
	if err != nil {
		return err
	}
	defer upload.Close()
	// From the task form only a new name is taken: a new version would change
	// what other tasks run, before this one is even saved.
	inForm := r.query("new") != ""
	jar, _, err := c.service.SaveJar(r, r.Caller, name, upload, inForm)
	if err == nil && inForm {
		return r.answer(outcome{Value: jar.Name})
	} else if inForm && errors.Is(err, problem.NameTaken) {
		return problem.New(problem.NameTaken, "there is a jar named %s already", name).
			Try("choose it in the list, or upload a new version on the Jars page")
	}
	return r.done(err, "/ui/jars", "Uploaded %s.", jar.Name)
}
