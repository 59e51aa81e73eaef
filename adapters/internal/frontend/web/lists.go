package web

import (
	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/service"
)

// listPage is a page of a list, or the reason why its filters were refused.
type listPage[T any] struct {
	api.Page[T]
	Refusal  *api.Problem
	Filtered bool
}

func showList[T any](r *request, name string, page api.Page[T], err error) error {
	refusal, err := aside(err)
	if err != nil {
		return err
	}
	filtered := false
	for name := range r.in.URL.Query() {
		filtered = filtered || r.query(name) != ""
	}
	return r.show(name, listPage[T]{page, refusal, filtered})
}

// addList adds the page of one of the service's plain lists.
func addList[T any](c *Console, name string, read func(*service.Caller, service.Paging) (api.Page[T], error)) {
	c.handle("GET /ui/"+name, func(r *request) error {
		page, err := read(r.Caller, r.paging())
		return showList(r, name, page, err)
	})
}
