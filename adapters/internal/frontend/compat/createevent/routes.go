package createevent

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// Routes says where events go.
type Routes struct {
	// Base is for the types that ByType lacks. It may be empty.
	Base   string
	ByType map[string]string
}

// folders is the original's switch statement.
var folders = map[string]string{"eventA": "A", "eventB": "B", "eventC": "C"}

func (r Routes) check() error {
	if r.Base != "" && (!callable(r.Base) || strings.ContainsAny(r.Base, "?#")) {
		return errors.New("--event-base-url or BASE_URL: must be an http or https URL with a host and no query")
	}
	for kind, address := range r.ByType {
		if kind == "" || strings.Contains(kind, "_") || !callable(address) {
			return fmt.Errorf("--event-route: the route of %q must be TYPE=URL, with no underscore in the type and an http or https URL", kind)
		}
	}
	return nil
}

func callable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && task.Callable(u)
}

func (r Routes) of(kind string) (string, error) {
	switch address, routed := r.ByType[kind]; {
	case routed:
		return address, nil
	case r.Base == "":
		return "", problem.Field("type", "events of the type %.140q have nowhere to go", kind).
			Try("start the server with --event-base-url or BASE_URL, or with --event-route TYPE=URL")
	case kind == "." || kind == "..":
		return "", problem.Field("type", "%q would lead out of /events/", kind)
	}
	return strings.TrimRight(r.Base, "/") + "/events/" + cmp.Or(folders[kind], url.PathEscape(kind)) + "/", nil
}
