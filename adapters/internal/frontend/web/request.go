package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/adapters/internal/service"
	"github.com/belfry/belfry/domain/problem"
)

// request is one visit. Caller is nil until it is known who visits.
type request struct {
	context.Context
	*service.Caller
	console *Console
	in      *http.Request
	out     http.ResponseWriter
}

// readForm leaves a multipart body for its handler to stream.
func (r *request) readForm() error {
	if strings.HasPrefix(r.in.Header.Get("Content-Type"), "multipart/") {
		return nil
	}
	r.in.Body = http.MaxBytesReader(r.out, r.in.Body, maxForm)
	err := r.in.ParseForm()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.New(problem.TooLarge, "a form may hold 1 MiB")
	} else if err != nil {
		return problem.New(problem.Malformed, "the form could not be read")
	}
	return nil
}

func (r *request) query(name string) string { return strings.TrimSpace(r.in.URL.Query().Get(name)) }

// text is a field as it was typed. Browsers send each line break as CRLF.
func (r *request) text(name string) string { return unixLines(r.in.PostForm.Get(name)) }

func (r *request) field(name string) string { return strings.TrimSpace(r.text(name)) }

func (r *request) path(name string) string { return r.in.PathValue(name) }

func (r *request) paging() service.Paging {
	return service.Paging{Cursor: r.query("cursor"), Limit: pageSize}
}

// scripted reports whether our script asks. It keeps the page, and all that was
// typed into it, and shows a refusal beside the field.
func (r *request) scripted() bool { return r.in.Header.Get("Accept") == "application/json" }

// outcome tells the script what came of a form.
type outcome struct {
	Location string `json:"location,omitempty"`
	// Value is what the form made: a jar's name, or a token that is shown only once.
	Value string `json:"value,omitempty"`
	// Review is HTML that says what the form would do. The form shows it, and is then sent again.
	Review string `json:"review,omitempty"`
}

func (r *request) answer(o outcome) error {
	r.out.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(r.out).Encode(o)
}

func (r *request) redirect(to string) error {
	if r.scripted() {
		return r.answer(outcome{Location: to})
	}
	http.Redirect(r.out, r.in, to, http.StatusSeeOther)
	return nil
}

// done ends an action: unless it failed, the next page opens with a notice.
func (r *request) done(err error, to, format string, args ...any) error {
	if err != nil {
		return err
	}
	r.setCookie(noticeCookie, url.QueryEscape(fmt.Sprintf(format, args...)), noticeLife)
	return r.redirect(to)
}

func (r *request) refuse(err error) {
	err = service.Refusal(err)
	p := api.ProblemVia(api.ViaConsole, err)
	if p.Status == http.StatusInternalServerError && r.Err() == nil {
		r.console.log.Error().Err(err).Str("path", r.in.URL.Path).Msg("a console request failed")
	}
	maps.Copy(r.out.Header(), p.GetHeaders())
	if r.scripted() {
		r.out.Header().Set("Content-Type", p.ContentType(""))
		r.out.WriteHeader(p.Status)
		_ = json.NewEncoder(r.out).Encode(p) // the browser has gone
	} else if r.render(p.Status, "refusal", p) != nil {
		http.Error(r.out, p.Error(), p.Status)
	}
}

// aside splits off a refusal of the visitor's input, which a page shows in place.
func aside(err error) (*api.Problem, error) {
	if errors.Is(err, problem.Invalid) || errors.Is(err, problem.NotFound) || errors.Is(err, problem.Conflict) {
		return api.ProblemVia(api.ViaConsole, err), nil
	}
	return nil, err
}

// upload returns a form's file unread, and its name: the one that was typed, or else the file's.
func (r *request) upload() (name string, file *multipart.Part, err error) {
	rest.AllowUpload(r.out)
	parts, err := r.in.MultipartReader()
	if err == nil {
		file, err = parts.NextPart()
	}
	if err == nil && file.FormName() == "name" {
		typed, _ := io.ReadAll(io.LimitReader(file, 1<<10)) // NextPart meets any error again
		name = strings.TrimSpace(string(typed))
		file, err = parts.NextPart()
	}
	if err != nil || file.FileName() == "" {
		return "", nil, problem.Field("file", "choose a file to upload")
	}
	return cmp.Or(name, nameAfter(file.FileName())), file, nil
}

// nameAfter names an object after the file that it came from.
func nameAfter(file string) string {
	stem := strings.TrimSuffix(file, path.Ext(file))
	return strings.Join(strings.FieldsFunc(stem, func(c rune) bool { return strings.ContainsRune(" ()+", c) }), "-")
}
