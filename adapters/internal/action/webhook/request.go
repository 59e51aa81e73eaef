package webhook

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

// ownHeaders frame the message or identify the run. A task's values for them are dropped.
var ownHeaders = []string{
	"Content-Length", "Transfer-Encoding", "Connection", "Upgrade",
	"Belfry-Task-Id", "Belfry-Run-Id", "Belfry-Scheduled-At", "Belfry-Attempt",
}

// signatureHeaders are dropped likewise from a signed request.
var signatureHeaders = []string{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"}

// request is one hop of an attempt.
type request struct {
	job         *action.Job
	method      string
	url         *url.URL
	body        []byte
	contentType string
	deadline    action.Deadline
	// alone is set by the task's "Connection: close": the request shares its connection with no other.
	alone bool
	// These three are dropped for good once a redirect leaves the task's own origin.
	headers map[string]string
	user    *url.Userinfo
	key     []byte
}

// newRequest checks what a filled-in secret may have spoiled. Its errors repeat no value.
func newRequest(job *action.Job, now time.Time) (request, error) {
	call := job.Action.HTTP
	r := request{job: job, method: strings.ToUpper(cmp.Or(call.Method, http.MethodPost)), headers: call.Headers}
	r.deadline = action.NewDeadline(now, job.Timeout)
	var err error
	if r.url, err = parseURL(nil, call.URL); err != nil {
		return r, fmt.Errorf("the URL %w", err)
	}
	r.user = r.url.User
	if !task.IsToken(r.method) || r.method == http.MethodConnect {
		return r, errors.New("the method is not valid")
	}
	switch {
	case len(call.JSON) > 0:
		r.body, r.contentType = call.JSON, "application/json"
	case call.Body != "":
		r.body, r.contentType = []byte(call.Body), "text/plain; charset=utf-8"
	}
	for name, value := range call.Headers {
		if !task.IsToken(name) || !task.IsHeaderValue(value) {
			return r, fmt.Errorf("the header %q has a bad name, or a line break or control character in its value", name)
		}
		switch {
		case strings.EqualFold(name, "Content-Type"):
			r.contentType = value
		case strings.EqualFold(name, "Connection"):
			r.alone = r.alone || httpguts.HeaderValuesContainsToken([]string{value}, "close")
		}
	}
	if call.SigningSecret != "" || job.SigningKey != "" {
		r.key, err = signingKey(job.SigningKey)
	}
	return r, err
}

func oneOf(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

func appendHeader(b []byte, name, value string) []byte {
	b = append(append(b, name...), ": "...)
	return append(append(b, value...), "\r\n"...)
}

// appendHead writes the request up to its body, as HTTP/1.1, with the headers as
// the user wrote them. last says that the connection will not be used again.
func (r *request) appendHead(b []byte, last bool) []byte {
	b = append(append(b, r.method...), ' ')
	b = append(b, r.url.RequestURI()...)
	b = append(b, " HTTP/1.1\r\n"...)

	host, agent, idempotencyKey, authorization := r.url.Host, "Belfry", r.job.RunID, ""
	if r.user != nil {
		password, _ := r.user.Password()
		authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(r.user.Username()+":"+password))
	}
	for name, value := range r.headers {
		switch {
		case strings.EqualFold(name, "Host"):
			host = value
		case strings.EqualFold(name, "User-Agent"):
			agent = value
		case strings.EqualFold(name, "Idempotency-Key"):
			idempotencyKey = value
		case strings.EqualFold(name, "Authorization"):
			authorization = value
		case strings.EqualFold(name, "Content-Type"), oneOf(name, ownHeaders), r.key != nil && oneOf(name, signatureHeaders):
		default:
			b = appendHeader(b, name, value)
		}
	}
	b = appendHeader(b, "Host", host)
	b = appendHeader(b, "User-Agent", agent)
	if authorization != "" {
		b = appendHeader(b, "Authorization", authorization)
	}
	b = appendHeader(b, "Idempotency-Key", idempotencyKey)
	b = appendHeader(b, "Belfry-Task-Id", r.job.TaskID)
	b = appendHeader(b, "Belfry-Run-Id", r.job.RunID)
	b = appendHeader(b, "Belfry-Attempt", strconv.Itoa(r.job.Attempt))
	b = append(r.job.ScheduledAt.UTC().AppendFormat(append(b, "Belfry-Scheduled-At: "...), time.RFC3339Nano), "\r\n"...)
	if r.key != nil {
		b = appendSignature(b, r.key, r.job.RunID, time.Now(), r.body)
	}
	if r.contentType != "" {
		b = appendHeader(b, "Content-Type", r.contentType)
	}
	if len(r.body) > 0 || r.method != http.MethodGet && r.method != http.MethodHead {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), int64(len(r.body)), 10), "\r\n"...)
	}
	if last {
		b = appendHeader(b, "Connection", "close")
	}
	return append(b, "\r\n"...)
}

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// redirect turns r into the next hop, by the rules of the Fetch standard.
func (r *request) redirect(status int, location string) error {
	next, err := parseURL(r.url, location)
	if err != nil {
		return fmt.Errorf("the redirect's URL %w", err)
	}
	if r.url.Scheme == "https" && next.Scheme == "http" {
		return errors.New("refused a redirect from https to http")
	}
	// An unchanged Host is the same origin, or its upgrade to https.
	if !strings.EqualFold(next.Host, r.url.Host) {
		r.headers, r.user, r.key = nil, nil, nil
	}
	r.url = next
	if status == http.StatusSeeOther && r.method != http.MethodHead || status < http.StatusSeeOther && r.method == http.MethodPost {
		r.method, r.body, r.contentType = http.MethodGet, nil, ""
	}
	return nil
}
