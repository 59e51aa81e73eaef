package operation

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

var jars = []Operation{{
	ID: "putJar", Route: "PUT /v1/jars/{name}", Needs: account.Operate, Creates: true,
	MaxBody: api.MaxJarSize, Upload: true, File: "application/octet-stream",
	Summary: "Upload a jar", About: "At most 512 MiB, with a Main-Class. Other bytes under the same name are a new version.",
	Handler: answers(func(c *Call, p *NameRef, _ *none) (v api.Jar, err error) {
		if err := task.CheckName("name", p.Name); err != nil {
			return v, err
		}
		upload, err := c.Service.ReceiveJar(c.Caller, c.Request.Body)
		if err != nil {
			return v, err
		}
		defer upload.Close()
		v, c.created, err = c.Service.SaveJar(c, c.Caller, p.Name, upload, false)
		return v, err
	}),
}, {
	ID: "listJars", Route: "GET /v1/jars", Needs: account.Read, Summary: "List jars",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.Jar], error) {
		return c.Service.Jars(c.Caller, *p)
	}),
}, {
	ID: "getJar", Route: "GET /v1/jars/{name}", Needs: account.Read, Summary: "Get a jar's versions",
	Handler: answers(func(c *Call, p *NameRef, _ *none) (api.Jar, error) { return c.Service.Jar(c.Caller, p.Name) }),
}, {
	ID: "deleteJar", Route: "DELETE /v1/jars/{name}", Command: "jar.delete", Needs: account.Operate,
	Summary: "Delete a jar that no unfinished task needs",
	Handler: does(func(c *Call, p *NameRef, _ *none) error { return c.Service.DeleteJar(c, c.Caller, p.Name, false) }),
}}

var queues = []Operation{{
	ID: "putQueue", Route: "PUT /v1/queues/{name}", Command: "queue.put", Needs: account.Administer, Creates: true,
	Summary: "Set a queue's limits, or pause it", Example: `{"concurrency": 4, "rate": 50}`,
	Handler: answers(func(c *Call, p *NameRef, given *api.Queue) (v api.Queue, err error) {
		v, c.created, err = c.Service.PutQueue(c, c.Caller, p.Name, *given)
		return v, err
	}),
}, {
	ID: "listQueues", Route: "GET /v1/queues", Needs: account.Read, Summary: "List the queues that have limits or work",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.Queue], error) {
		return c.Service.Queues(c, c.Caller, *p)
	}),
}, {
	ID: "getQueue", Route: "GET /v1/queues/{name}", Needs: account.Read, Summary: "Get a queue",
	Handler: answers(func(c *Call, p *NameRef, _ *none) (api.Queue, error) { return c.Service.Queue(c, c.Caller, p.Name) }),
}, {
	ID: "deleteQueue", Route: "DELETE /v1/queues/{name}", Command: "queue.delete", Needs: account.Administer,
	Summary: "Delete a queue that no unfinished task uses",
	Handler: does(func(c *Call, p *NameRef, _ *none) error { return c.Service.DeleteQueue(c, c.Caller, p.Name) }),
}}

var secrets = []Operation{{
	ID: "putSecret", Route: "PUT /v1/secrets/{name}", Command: "secret.put", Needs: account.Own, Creates: true,
	Summary: "Set a secret", About: "Its value is never shown again. Tasks use it as ${secret:name}.", Example: `{"value": "correct horse"}`,
	Handler: answers(func(c *Call, p *NameRef, given *api.SecretValue) (v api.Secret, err error) {
		v, c.created, err = c.Service.PutSecret(c, c.Caller, p.Name, *given)
		return v, err
	}),
}, {
	ID: "listSecrets", Route: "GET /v1/secrets", Needs: account.Read, Summary: "List the names of secrets",
	Handler: answers(func(c *Call, p *service.Paging, _ *none) (api.Page[api.Secret], error) {
		return c.Service.Secrets(c.Caller, *p)
	}),
}, {
	ID: "deleteSecret", Route: "DELETE /v1/secrets/{name}", Command: "secret.delete", Needs: account.Own,
	Summary: "Delete a secret that no unfinished task uses",
	Handler: does(func(c *Call, p *NameRef, _ *none) error { return c.Service.DeleteSecret(c, c.Caller, p.Name) }),
}}
