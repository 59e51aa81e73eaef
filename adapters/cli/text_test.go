package cli

import (
	"strings"
	"testing"
	"time"
)

func TestCellsStayTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "+1": "'+1", "-x": "'-x", "007": "'007", "1-2": "'1-2", "1e5": "'1e5", "TRUE": "'TRUE",
		"\t=1": `\t=1`, "a\n=1": `a\n=1`, "a;=1": "a;'=1", "'quoted'": "''quoted'", "ticket 7 = done": "ticket 7 = done", "José": "José", "": "",
	} {
		if got := asText(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	if got, want := clean("é\x1b[2J\u009b\u202e\r\n"), `é\x1b[2J\u009b\u202e\r\n`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDaysInWords(t *testing.T) {
	now := time.Date(2031, 3, 1, 10, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"09:00": "2031-03-01 09:00", "10:30": "2031-03-01 10:30", "18:00": "2031-02-28 18:00", "Yesterday": "2031-02-28",
		"tomorrow 09:00": "2031-03-02 09:00", "2031-01-01 09:00": "2031-01-01 09:00", "": "",
	} {
		if got := withDate(text, now); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestALongChangeShowsWhereItDiffers(t *testing.T) {
	same := strings.Repeat("é", 500)
	if got, want := string(brief([]byte(same+"new"), []byte(same+"old"))), "…"+strings.Repeat("é", 30)+"new"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestProgressStartsAgainWithItsBody(t *testing.T) {
	p := &progress{label: "Uploading", unit: inBytes}
	p.set(0, 4096)
	body := tracked{strings.NewReader(strings.Repeat("x", 4096)), p}
	for range 2 {
		_, _ = body.Seek(0, 0)
		_, _ = body.Read(make([]byte, 1024))
		if got, want := p.String(), "Uploading: 25% (1.0 KiB of 4.0 KiB)"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
