package rest

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/task"
)

type namePath struct {
	Name string `path:"name" doc:"Up to 128 letters, digits and ._:-"`
}

func (r *Router) catalogRoutes() {
	svc := r.service
	handle(r, operation{
		route: "PUT /v1/jars/{name}", id: "putJar", tag: "Jars", summary: "Upload a jar", creates: true, raw: "application/octet-stream",
		about: "At most 512 MiB, with a Main-Class. Other bytes under the same name are a new version.",
	}, func(c call, in *namePath) (*reply[api.Jar], error) {
		if c.request.ContentLength > api.MaxJarSize {
			return nil, service.JarTooLarge()
		}
		if err := task.CheckName("name", in.Name); err != nil {
			return nil, err
		}
		AllowUpload(c.response)
		upload, err := svc.ReceiveJar(c.Caller, c.request.Body)
		if err != nil {
			return nil, err
		}
		defer upload.Close()
		return saved(svc.SaveJar(c, c.Caller, in.Name, upload, false))
	})
	handle(r, operation{route: "GET /v1/jars", id: "listJars", tag: "Jars", summary: "List jars"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Jar]], error) {
			return answer(svc.Jars(c.Caller, *p))
		})
	handle(r, operation{route: "GET /v1/jars/{name}", id: "getJar", tag: "Jars", summary: "Get a jar's versions"},
		func(c call, in *namePath) (*reply[api.Jar], error) { return answer(svc.Jar(c.Caller, in.Name)) })
	handle(r, operation{route: "DELETE /v1/jars/{name}", id: "deleteJar", tag: "Jars", summary: "Delete a jar that no unfinished task needs"},
		func(c call, in *namePath) (*struct{}, error) {
			return nothing(svc.DeleteJar(c, c.Caller, in.Name, false))
		})

	handleJSON(r, operation{route: "PUT /v1/queues/{name}", id: "putQueue", tag: "Queues", summary: "Set a queue's limits, or pause it", creates: true, example: `{"concurrency": 4, "rate": 50}`},
		func(c call, in *namePath, given api.Queue) (*reply[api.Queue], error) {
			return saved(svc.PutQueue(c, c.Caller, in.Name, given))
		})
	handle(r, operation{route: "GET /v1/queues", id: "listQueues", tag: "Queues", summary: "List the queues that have limits or work"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Queue]], error) {
			return answer(svc.Queues(c, c.Caller, *p))
		})
	handle(r, operation{route: "GET /v1/queues/{name}", id: "getQueue", tag: "Queues", summary: "Get a queue"},
		func(c call, in *namePath) (*reply[api.Queue], error) { return answer(svc.Queue(c, c.Caller, in.Name)) })
	handle(r, operation{route: "DELETE /v1/queues/{name}", id: "deleteQueue", tag: "Queues", summary: "Delete a queue that no unfinished task uses"},
		func(c call, in *namePath) (*struct{}, error) { return nothing(svc.DeleteQueue(c, c.Caller, in.Name)) })

	handleJSON(r, operation{
		route: "PUT /v1/secrets/{name}", id: "putSecret", tag: "Secrets", summary: "Set a secret", creates: true, example: `{"value": "correct horse"}`,
		about: "Its value is never shown again. Tasks use it as ${secret:name}.",
	}, func(c call, in *namePath, given api.SecretValue) (*reply[api.Secret], error) {
		return saved(svc.PutSecret(c, c.Caller, in.Name, given))
	})
	handle(r, operation{route: "GET /v1/secrets", id: "listSecrets", tag: "Secrets", summary: "List the names of secrets"},
		func(c call, p *service.Paging) (*reply[api.Page[api.Secret]], error) {
			return answer(svc.Secrets(c.Caller, *p))
		})
	handle(r, operation{route: "DELETE /v1/secrets/{name}", id: "deleteSecret", tag: "Secrets", summary: "Delete a secret that no unfinished task uses"},
		func(c call, in *namePath) (*struct{}, error) { return nothing(svc.DeleteSecret(c, c.Caller, in.Name)) })
}
