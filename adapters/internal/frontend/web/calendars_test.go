package web_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belfry/belfry/adapters/server/servertest"
)

func TestAnImportKeepsTheWeekendUnlessTheFileHasOne(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Must(http.StatusCreated, "PUT", "/v1/calendars/gulf", `{"weekend": ["friday"]}`)
	v := enter(s.Client)
	v.upload(seeOther, "/ui/calendars/import", "gulf.csv", "2131-12-02,National day")
	holds(t, s, "/v1/calendars/gulf", `"2131-12-02":"National day"`, `"weekend":["friday"]`)
	v.upload(seeOther, "/ui/calendars/import", "gulf.json", `{"dates": [], "weekend": ["sunday"]}`)
	holds(t, s, "/v1/calendars/gulf", `"weekend":["sunday"]`)
}

func TestACalendarIsReviewedBeforeItIsSaved(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	file := filepath.Join(t.TempDir(), "Days off.csv")
	if err := os.WriteFile(file, []byte("date,name,type,region\n2131-06-01,<b>Summer</b>,,north\n2131-06-02,Swap,,\n"+
		"2131-06-04,Cards,Observance,\n2131-06-05,2131-06-05 fair,,\n2131-06-06,Harvest,,south\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b := newBrowser(t, s.Base)
	b.open("/ui/login") // where the script says which zone it is in
	b.open(link(s.Client))
	b.sees("h1", "Overview")
	b.open("/ui/calendars")
	b.click("[data-open=import]")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{file}))
	b.click("#import .primary")
	b.sees("#import .problem", `"north", "south"`)
	b.fill("region", "south\n")
	b.sees(".review li", "Harvest")
	b.fill("region", "north") // which withdraws the review
	b.sees("#import .primary", "Review")
	b.click("#import .primary")
	b.sees(".review li", "<b>Summer</b>")
	b.sees(".review li", "the file marks it as an observance")
	s.Must(http.StatusNotFound, "GET", "/v1/calendars/Days-off", "")
	b.await(`document.querySelector("[aria-label=Swap]").value = "working:Swap"`)
	b.await(`document.querySelector("[aria-label=Cards]").value = "off:Cards"`)
	b.click("#import .primary")
	b.sees(".toast", "Saved the calendar Days-off")
	const days = `"dates":["2131-06-01","2131-06-04","2131-06-05"],"working":["2131-06-02"]`
	holds(t, s, "/v1/calendars/Days-off", days)

	b.open("/ui/calendars/Days-off?month=2131-06")
	b.sees("#month .notes li", "<b>Summer</b>")
	b.sees("#month .notes li", "A working day (Swap)")
	b.fill("reason", "no change\n")
	b.sees(".toast", "Saved the calendar Days-off")
	holds(t, s, "/v1/calendars/Days-off", days, `"2131-06-02":"Swap"`, `"2131-06-05":"2131-06-05 fair"`)
}
