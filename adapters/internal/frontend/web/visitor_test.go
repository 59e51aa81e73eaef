package web_test

import (
	"bytes"
	"encoding/json"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func link(c servertest.Client) string {
	c.T.Helper()
	return servertest.Call[api.ConsoleLink](c, "POST", "/v1/console/link", "").Path
}

func show[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// visitor is a browser with no script, which follows no redirect.
type visitor struct {
	t            testing.TB
	base, cookie string
}

// enter logs in by the link that a client gets.
func enter(c servertest.Client) visitor {
	c.T.Helper()
	v := visitor{t: c.T, base: c.Base}
	v.cookie, _, _ = strings.Cut(v.do("GET", link(c), "").Header.Get("Set-Cookie"), ";")
	return v
}

// do makes a request. headers holds names and values in turn.
func (v visitor) do(method, path, body string, headers ...string) servertest.Response {
	v.t.Helper()
	headers = append([]string{"Cookie", v.cookie, "Content-Type", "application/x-www-form-urlencoded"}, headers...)
	return servertest.Client{T: v.t, Base: v.base}.Do(method, path, body, headers...)
}

func (v visitor) must(status int, r servertest.Response) string {
	v.t.Helper()
	if r.Status != status {
		v.t.Fatalf("got %d, want %d: %s", r.Status, status, textOf(r.Body))
	}
	return r.Body
}

func (v visitor) get(path string) string {
	v.t.Helper()
	return v.must(http.StatusOK, v.do("GET", path, ""))
}

// post sends a form, whose fields are names and values in turn.
func (v visitor) post(status int, path string, fields ...string) string {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.must(status, v.do("POST", path, form.Encode()))
}

func (v visitor) upload(status int, path, file, content string) string {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", file)
	_, _ = io.WriteString(part, content)
	_ = form.Close()
	return v.must(status, v.do("POST", path, body.String(), "Content-Type", form.FormDataContentType()))
}

func (v visitor) loggedIn() bool { return v.do("GET", "/ui", "").Status == http.StatusOK }

var tag = regexp.MustCompile(`<[^>]*>`)

func textOf(page string) string {
	return html.UnescapeString(strings.Join(strings.Fields(tag.ReplaceAllString(page, " ")), " "))
}

func says(t testing.TB, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(textOf(page), text) {
			t.Errorf("the page does not say %q: %s", text, textOf(page))
		}
	}
}

// matches returns the first group of each match.
func matches(pattern, page string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}
