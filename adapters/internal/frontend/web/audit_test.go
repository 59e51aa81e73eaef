package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestTheAuditPageShowsWhatChangedInEachObject(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	v := enter(s.Client)
	s.As("ana@example.com", "member")
	s.Must(200, "PATCH", "/v1/users/ana@example.com", `{"role": "operator", "password": "PRIVATE password"}`)
	s.Must(201, "POST", "/v1/keys", `{"name": "deploy"}`)
	for _, n := range []string{"1", "2"} {
		s.Do("PUT", "/v1/queues/q", `{"concurrency": `+n+`}`)
		s.Do("PUT", "/v1/queues/between", `{"concurrency": 7`+n+`}`)
		s.Do("PUT", "/v1/calendars/c", `{"dates": ["2099-01-0`+n+`"]}`)
		s.Do("PUT", "/v1/secrets/s", `{"value": "PRIVATE`+n+`"}`)
	}
	page := v.get("/ui/audit")
	for _, piece := range []string{
		"<del>member</del><ins>operator</ins>", "The password changed.", "<del>1</del><ins>2</ins>", "<del>71</del><ins>72</ins>",
		"<del>[&#34;2099-01-01&#34;]</del>", "The value changed.", "<ins>deploy</ins>",
	} {
		if !strings.Contains(page, piece) {
			t.Errorf("the page lacks %s: %s", piece, textOf(page))
		}
	}
	if hidden := matches(`(PRIVATE|\$2a\$|sealed|hash)`, textOf(page)); len(hidden) > 0 {
		t.Errorf("the page shows %q", hidden)
	}
	v.post(http.StatusPreconditionFailed, "/ui/queues", "name", "q", "version", "1", "concurrency", "9")
	v.post(http.StatusSeeOther, "/ui/queues", "name", "q", "version", "2", "concurrency", "9")
}
