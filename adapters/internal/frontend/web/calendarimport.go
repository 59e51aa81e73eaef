package web

import (
	"cmp"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/calendarfile"
	"github.com/belfry/belfry/adapters/internal/frontend/rest"
	"github.com/belfry/belfry/domain/problem"
)

// calendarUpload is the import form. The browser sends the file twice, for the
// review and then to save it, so the server keeps nothing in between.
type calendarUpload struct {
	fields   url.Values
	fileName string
	file     []byte
}

// calendarReview is what an import would do.
type calendarReview struct {
	api.Calendar
	Replaces bool
}

func (c *Console) importCalendar(r *request) error {
	if err := r.MustAdmin("saving a calendar"); err != nil {
		return err
	}
	form, err := readCalendarUpload(r)
	if err != nil {
		return err
	}
	name, options := cmp.Or(strings.TrimSpace(form.fields.Get("name")), nameAfter(form.fileName)), form.options()
	old, missing := c.service.Calendar(r.Caller, name)
	if !calendarfile.NamesWeekend(form.file) {
		options.Weekend = old.Weekend
	}
	r.Reason = strings.TrimSpace(form.fields.Get("reason"))
	calendar, _, err := c.service.ImportCalendar(r, r.Caller, name, form.file, options, r.zone())
	if err != nil || !options.DryRun {
		return r.savedCalendar(name, err)
	}
	review := calendarReview{calendar, missing == nil}
	if !r.scripted() {
		return r.show("calendar review page", review)
	}
	html, err := r.paint("calendar review", review)
	if err != nil {
		return err
	}
	return r.answer(outcome{Review: html.String()})
}

func readCalendarUpload(r *request) (form calendarUpload, err error) {
	rest.AllowUpload(r.out)
	r.in.Body = http.MaxBytesReader(r.out, r.in.Body, api.MaxCalendar+maxForm)
	form.fields = url.Values{}
	parts, err := r.in.MultipartReader()
	for err == nil {
		var part *multipart.Part
		var data []byte
		if part, err = parts.NextPart(); err != nil {
			break
		}
		data, err = io.ReadAll(part)
		if part.FormName() == "file" {
			form.fileName, form.file = part.FileName(), data
		} else {
			form.fields.Add(part.FormName(), string(data))
		}
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return form, problem.New(problem.TooLarge, "a calendar file may have %s", size(api.MaxCalendar))
	} else if form.fileName == "" {
		return form, problem.Field("file", "choose a file to upload")
	} else if err != io.EOF { //nolint:errorlint // multipart wraps the EOF of a body that was cut short
		return form, problem.New(problem.Malformed, "the upload broke off")
	}
	return form, nil
}

func (u calendarUpload) options() api.CalendarImport {
	field := func(name string) string { return strings.TrimSpace(u.fields.Get(name)) }
	o := api.CalendarImport{
		DryRun: field("dry_run") != "", DateOrder: api.DateOrder(field("date_order")), Column: field("column"), Timezone: field("timezone"),
		Region: strings.FieldsFunc(field("region"), func(r rune) bool { return r == ',' }),
	}
	for _, choice := range u.fields["use"] {
		switch use, title, _ := strings.Cut(choice, ":"); api.DayUse(use) {
		case api.DayOff:
			o.Include = append(o.Include, title)
		case api.LeftOut:
			o.Exclude = append(o.Exclude, title)
		case api.WorkingDay:
			o.Working = append(o.Working, title)
		}
	}
	return o
}
