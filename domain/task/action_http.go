package task

import (
	"cmp"
	"encoding/json"

	"github.com/belfry/belfry/domain/problem"
)

// KindHTTP is the kind of an HTTPAction.
const KindHTTP Kind = "http"

// HTTPAction makes one request for each attempt.
type HTTPAction struct {
	URL             string          `json:"url" doc:"An http or https URL. It may hold ${secret:name}." example:"https://example.com/hooks/remind"`
	Method          string          `json:"method,omitempty" doc:"POST by default."`
	Headers         Headers         `json:"headers,omitempty" doc:"Values may hold ${secret:name}."`
	Body            string          `json:"body,omitempty" verbatim:"true" doc:"The body as text. It may hold ${secret:name}."`
	JSON            json.RawMessage `json:"json,omitempty" doc:"The body as any JSON value, sent as application/json."`
	SigningSecret   string          `json:"signing_secret,omitempty" doc:"The name of a secret that signs each request, as Standard Webhooks describes."`
	FollowRedirects bool            `json:"follow_redirects,omitempty" doc:"Follow up to 10 redirects."`
	SuccessBelow    int             `json:"success_below,omitempty" doc:"A status from 200 up to, but not including, this one succeeds. 300 by default."`
}

func (*HTTPAction) kind() Kind        { return KindHTTP }
func (*HTTPAction) class() Class      { return Requests }
func (h *HTTPAction) target() string  { return originOf(h.URL) }
func (h *HTTPAction) summary() string { return cmp.Or(h.Method, "POST") + " " + h.URL }

func (h *HTTPAction) check() error {
	switch {
	case h.Method != "" && !IsToken(h.Method):
		return problem.Field("action.http.method", "%.40q is not an HTTP method", h.Method)
	case h.Body != "" && len(h.JSON) > 0:
		return problem.Field("action.http", "give body or json, not both")
	case h.SuccessBelow != 0 && (h.SuccessBelow <= 200 || h.SuccessBelow > 600):
		return problem.Field("action.http.success_below", "must be from 201 to 600")
	}
	return cmp.Or(checkURL("action.http.url", h.URL), checkHeaders("action.http.headers", h.Headers),
		checkOptionalName("action.http.signing_secret", h.SigningSecret))
}

func (h *HTTPAction) withSecrets(value secretValue) Action {
	filled := *h
	filled.URL, filled.Headers, filled.Body = value.fill(h.URL), mapValues(h.Headers, value.fill), value.fill(h.Body)
	if len(h.JSON) > 0 {
		// A reference stands inside a JSON string, so its value is escaped as one.
		escaped := secretValue(func(name string) string {
			quoted, _ := json.Marshal(value(name))
			return string(quoted[1 : len(quoted)-1])
		})
		filled.JSON = json.RawMessage(escaped.fill(string(h.JSON)))
	}
	return Action{HTTP: &filled}
}

func (h *HTTPAction) redacted() Action {
	shown := &HTTPAction{
		Method: h.Method, SigningSecret: h.SigningSecret, FollowRedirects: h.FollowRedirects, SuccessBelow: h.SuccessBelow,
		URL: originOf(h.URL), Headers: mapValues(h.Headers, hide), Body: hide(h.Body),
	}
	if len(h.JSON) > 0 {
		shown.JSON = json.RawMessage(`"` + Hidden + `"`)
	}
	return Action{HTTP: shown}
}
