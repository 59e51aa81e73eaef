package calendarfile_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/calendarfile"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/schedule"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sample(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

// reading is a file, options as JSON, and what comes of them: the days as summary writes them, or "!" and part of a refusal.
type reading struct{ file, options, want string }

func read(file, options string) (api.Calendar, error) {
	var o api.CalendarImport
	must(0, json.Unmarshal([]byte(cmp.Or(options, "{}")), &o))
	return calendarfile.Read([]byte(file), o, time.UTC)
}

// summary lists the days off of 2029 to 2033 as the schedule engine sees them, working dates
// after a +, and titles that were left out after a -. A date of 2031 goes without its year.
func summary(c api.Calendar) string {
	var parts []string
	c.Weekend = []string{}
	days := must(schedule.NewCalendar(c.CalendarSpec))
	for date := time.Date(2029, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() < 2034; date = date.AddDate(0, 0, 1) {
		if days.Off(date.Date()) {
			parts = append(parts, date.Format(time.DateOnly))
		}
	}
	for _, date := range c.Working {
		parts = append(parts, "+"+date)
	}
	for _, title := range cmp.Or(c.Import, &api.CalendarReport{}).Titles {
		if title.Use == api.LeftOut {
			parts = append(parts, "-"+title.Title)
		}
	}
	return strings.ReplaceAll(strings.Join(parts, " "), "2031-", "")
}

func check(t *testing.T, readings []reading) {
	t.Helper()
	for _, r := range readings {
		calendar, err := read(r.file, r.options)
		refusal, refuses := strings.CutPrefix(r.want, "!")
		switch {
		case err != nil && (!refuses || !strings.Contains(err.Error(), refusal)):
			t.Errorf("%.400s\n%s\n got %v\nwant %s", r.file, r.options, err, r.want)
		case err == nil && summary(calendar) != r.want:
			t.Errorf("%.400s\n%s\n got %.400s\nwant %s", r.file, r.options, summary(calendar), r.want)
		}
	}
}

func TestSamples(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{sample("property-after-events.ics"), "", "07-14"},
		{sample("empty-rrule.ics"), "", "11-03"},
		{sample("two-calendars.ics"), "", "01-06 08-15"},
		{sample("latin1-summary.ics"), "", "09-16"},
		{sample("timed-multiday.ics"), "", "01-01 08-09 08-10 08-11 08-12"},
		{sample("timed-one-hour.ics"), "", "01-01 -Town holiday"},
		{sample("observance.ics"), "", "05-01 -Card day"},
		{sample("workday-marked.ics"), "", "06-02 +06-07"},
		{sample("makeup-zh.ics"), "", "06-02 +06-07"},
		{sample("makeup-zh.ics"), `{"working": ["调休上班"]}`, "06-02 +06-07"},
		{sample("outlook-auckland.ics"), `{"timezone": "Pacific/Auckland"}`, "12-25"},
		{sample("outlook-auckland.ics"), `{"timezone": "Pacific/Pago_Pago"}`, "12-24"},
		{sample("outlook-auckland.ics"), "", "!set timezone"},
		{sample("header.csv"), "", "01-01 05-01"},
		{sample("slashes.txt"), "", "01-13 02-11"},
		{sample("array-of-objects.json"), "", "03-17 08-04"},
		{sample("regions.json"), "", "01-02"},
	})
}

func TestChoosingByTitle(t *testing.T) {
	t.Parallel()
	const file = "2031-06-02 Summer break\n2031-06-03 Summer fair\n2031-06-07 Swap\n2031-06-09 Half day"
	check(t, []reading{
		{file, "", "06-02 06-03 06-07 -Half day"},
		{file, `{"working": [" swap"], "exclude": ["Summer fair"], "include": ["half day"]}`, "06-02 06-09 +06-07 -Summer fair"},
		{file, `{"exclude": ["*"], "include": ["sum*r*k"]}`, "06-02 -Summer fair -Swap -Half day"},
		{file, `{"exclude": ["Sumer fair"]}`, `!exclude: no entry has the title "sumer fair"`},
		{file, `{"exclude": ["Swap"], "working": ["Swap"]}`, "!both exclude and working"},
		{file, `{"exclude": ["*"]}`, "!the file gives no day off"},
		{file, `{"exclude": ["*"], "dry_run": true}`, "-Summer break -Summer fair -Swap -Half day"},
		{sample("observance.ics"), `{"include": ["Card day"]}`, "02-14 05-01"},
		{sample("timed-one-hour.ics"), `{"include": ["Town holiday"]}`, "01-01 06-10"},
		{`{"dates": ["2031-06-02", "2031-06-07"], "names": {"2031-06-07": "Swap"}}`, `{"working": ["Swap"]}`, "06-02 +06-07"},
		{"2031-06-02 Non-working day\n2031-06-03 Нерабочий день\n2031-06-04 停止上班\n2031-06-07 Working day", "", "06-02 06-03 06-04 +06-07"},
	})
}

func TestTheReport(t *testing.T) {
	t.Parallel()
	got := must(read("date,name,type\n2031-01-01,Opening,\n2032-01-01,Opening,\n2031-02-14,Cards,Observance\n2031-06-07,Swap,Workday", ""))
	want := []api.ImportedTitle{
		{Title: "Cards", Use: api.LeftOut, Reason: "the file marks it as an observance", Days: 1, First: "2031-02-14", Last: "2031-02-14"},
		{Title: "Swap", Use: api.WorkingDay, Reason: "the file marks it as a working day", Days: 1, First: "2031-06-07", Last: "2031-06-07"},
		{Title: "Opening", Use: api.DayOff, Days: 2, First: "2031-01-01", Last: "2032-01-01"},
	}
	if !reflect.DeepEqual(got.Import.Titles, want) {
		t.Errorf("got %+v", got.Import.Titles)
	}
}

func TestNames(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		"2031-12-25 Día, uno", "- 2031-12-25 # Día, uno", "2031-12-25 (Thu) Día, uno",
		"id;weekday;date;country;holiday\n7;Thursday;2031-12-25;XX;Día, uno", "Thursday\t2031-12-25\tDía, uno", "2031-12-25,\"Día,\n uno\"",
		`{"2031-12-25": "Día, uno"}`, `{"Día, uno": "2031-12-25"}`, `{"Día, uno": {"datum": "2031-12-25", "hinweis": ""}}`,
		`[{"startDate": "2031-12-25", "endDate": "2031-12-25", "name": [{"language": "ES", "text": "Día, uno"}]}]`,
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Date\tName\r\n2031-12-25\tDía, uno\r\n")),
		icsOf("DTSTART:20311225\nSUMMARY;LANGUAGE=es:D\xc3\r\n \xada\\, uno"),
	} {
		if got, err := read(file, ""); err != nil || !reflect.DeepEqual(got.Names, map[string]string{"2031-12-25": "Día, uno"}) {
			t.Errorf("%q: %q, %v", file, got.Names, err)
		}
	}
}

func TestWhatIsNoCalendar(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{" \n", "", "!the file is empty"},
		{"<!doctype html><p>2031-01-01", "", "!web page"},
		{"PK\x03\x04\x00\x00\x00\x00\x00\x00", "", "!not a text file"},
		{"date,name\n", "", "!holds no dates"},
		{"2031-01-01", `{"date_order": "backwards"}`, "!date_order: "},
		{"2031-01-01", `{"timezone": "Mars"}`, "!timezone: "},
	})
}

func TestLimits(t *testing.T) {
	t.Parallel()
	var named strings.Builder
	for i := range 9000 {
		fmt.Fprintln(&named, time.Date(2000, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), "A name of some thirty letters")
	}
	check(t, []reading{
		{named.String(), "", "!in 400 KB"},
		{"2031-01-01 to 9999-01-01", "", "!at most 30000 dates"},
		{strings.Repeat("[", 30) + `"2031-01-01"` + strings.Repeat("]", 30), "", "!nested"},
		{"date,name\n2031-01-01" + strings.Repeat(",x", 300), "", "!200 columns"},
		{strings.Repeat("2031-01-01\n", 400_001), "", "!200000 entries"},
		{strings.Repeat(" ", api.MaxCalendar+1), "", "!8 MiB"},
	})
}

func FuzzRead(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.*")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		calendar, err := calendarfile.Read(data, api.CalendarImport{}, time.UTC)
		if err != nil {
			if errors.Is(problem.From(err), problem.Internal) {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if stored := must(schedule.NewCalendar(calendar.CalendarSpec)).Spec(); !reflect.DeepEqual(stored, calendar.CalendarSpec) {
			t.Fatalf("%+v became %+v", calendar.CalendarSpec, stored)
		}
	})
}
