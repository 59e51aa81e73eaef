package calendarfile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/calendarfile"
	"github.com/belfry/belfry/domain/schedule"
)

func icsOf(events ...string) string {
	text := "BEGIN:VCALENDAR\n"
	for _, event := range events {
		text += "BEGIN:VEVENT\n" + event + "\nUID:1@google.com\nSUMMARY:Trial\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func withHeader(line, file string) string { return strings.Replace(file, "\n", "\n"+line+"\n", 1) }

func TestICSAsItIsSaved(t *testing.T) {
	t.Parallel()
	clean := sample("holidays.ics")
	const want = "2029-01-01 2029-03-30 2029-05-01 2029-08-13 2029-08-14 2029-08-15 2029-10-03 2029-11-23 2029-12-31 " +
		"2030-01-01 2030-10-03 2030-11-28 12-31 2032-01-01 2032-12-31 2033-01-01 2033-12-31 -Picnic -Meeting"
	check(t, []reading{
		{clean, "", want},
		{"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "", want},
		{strings.ToLower(clean), "", strings.ToLower(want)},
		{"\n" + strings.ReplaceAll(clean, "END:VEVENT\n", "END:VEVENT\n\n"), "", want},
		{strings.ReplaceAll(clean, "\n", "  \n"), "", want},
		{strings.Replace(clean, "\n ded:", "\nded ", 1), "", want},
	})
}

func TestICSTimes(t *testing.T) {
	t.Parallel()
	const outlook = "X-MICROSOFT-CDO-ALLDAYEVENT:TRUE\nDTSTART:"
	berlin := icsOf("DTSTART:20311224T230000Z\nDTEND:20311225T230000Z")
	check(t, []reading{
		{icsOf("DTSTART:20310101T000000\nDTEND:20310101T235959"), "", "01-01"},
		{icsOf("DTSTART:20310101T090000\nDURATION:P2DT30M"), "", "01-02"},
		{withHeader("X-WR-TIMEZONE:Europe/Berlin", berlin), "", "12-25"},
		{berlin, `{"timezone": "Europe/Berlin"}`, "12-25"},
		{icsOf("DTSTART:20310101\nDTEND:20310102T130000Z"), "", "01-01"},
		{berlin, "", "!only part of a day"},
		{withHeader("X-WR-TIMEZONE:Asia/Tokyo", icsOf("DTSTART:20310101T000000Z\nDTEND:20310102T000000Z")), "", "01-01"},
		{icsOf(outlook + "20310601T120000Z"), "", "06-02"},
		{icsOf(outlook + "20311224T101500Z"), "", "12-25"},
		{icsOf(outlook + "20311225T080000Z"), "", "12-25"},
		{icsOf(outlook + "20311224T100000Z"), `{"timezone": "Pacific/Kiritimati"}`, "12-25"},
		{icsOf(outlook + "20311224T100000Z"), `{"timezone": "Pacific/Honolulu"}`, "12-24"},
		{withHeader("BEGIN:VTIMEZONE\nTZID:New Zealand Standard Time\nEND:VTIMEZONE",
			icsOf(outlook+"20311224T110000Z\nRRULE:FREQ=YEARLY;UNTIL=20321224T110000Z")), "", "12-25 2032-12-25"},
	})
	for zone, file := range map[string]string{"Pacific/Auckland": sample("outlook-auckland.ics"), "Europe/Berlin": berlin} {
		got, err := calendarfile.Read([]byte(file), api.CalendarImport{}, must(schedule.ParseZone(zone)))
		if err != nil || summary(got) != "12-25" {
			t.Errorf("for a user in %s: %v, %v", zone, got.Dates, err)
		}
	}
	got := must(calendarfile.Read([]byte(sample("timed-multiday.ics")), api.CalendarImport{}, time.FixedZone("", 13*3600)))
	if len(got.Dates) != 5 {
		t.Errorf("the user's zone changed a timed event: %v", got.Dates)
	}
}

func TestICSSeries(t *testing.T) {
	t.Parallel()
	const (
		yearly = "DTSTART;VALUE=DATE:20300501\nRRULE:FREQ=YEARLY"
		future = "RECURRENCE-ID;RANGE=THISANDFUTURE;VALUE=DATE:20320501\nDTSTART;VALUE=DATE:"
	)
	check(t, []reading{
		{icsOf("DTSTART:20310101\nRDATE;VALUE=PERIOD:20310301T000000Z/20310303T000000Z,20310401T000000/P1D"), "", "01-01 03-01 03-02 04-01"},
		{icsOf("DTSTART:20310101\nRDATE;VALUE=DATE:20310201,20310301\nEXDATE:20310201"), "", "01-01 03-01"},
		{icsOf(yearly, future+"20320503"), "", "2030-05-01 05-01 2032-05-03 2033-05-03"},
		{icsOf(yearly, future+"20320429\nDURATION:P2D"), "", "2030-05-01 05-01 2032-04-29 2032-04-30 2033-04-29 2033-04-30"},
		{icsOf(yearly+";COUNT=3", future+"20320503"), "", "2030-05-01 05-01 2032-05-03"},
		{icsOf(yearly, future+"20320501\nSTATUS:CANCELLED"), "", "2030-05-01 05-01 -Trial"},
		{icsOf(yearly+";COUNT=2", "RECURRENCE-ID:20310501\nDTSTART:20310501\nSTATUS:CANCELLED"), `{"include": ["Trial"]}`, "2030-05-01 -Trial"},
		{icsOf("DTSTART:20310103T180000\nDTEND:20310105T060000\nRRULE:FREQ=WEEKLY;BYDAY=FR;UNTIL=20310117T120000"), "", "01-04 01-11"},
		{icsOf("DTSTART:20310101\nRRULE:FREQ=DAILY;UNTIL=20310102T235959Z"), "", "01-01 01-02"},
		{icsOf("DTSTART:20310101\nRRULE:FREQ=DAILY;UNTIL=20310103T045959Z"), "", "01-01 01-02"},
		{icsOf("DTSTART:20310104\nRRULE:FREQ=WEEKLY;COUNT=2"), `{"working": ["Trial"]}`, "+01-04 +01-11"},
		{icsOf("DTSTART:20310104\nRRULE:FREQ=WEEKLY"), `{"working": ["Trial"]}`, "!repeats without end"},
	})
}

func TestICSMarks(t *testing.T) {
	t.Parallel()
	const day = "DTSTART:20310101"
	regional := icsOf(day, "DTSTART:20310106\nDESCRIPTION:Public holiday in: North\\, East")
	check(t, []reading{
		{icsOf(day, "DTSTART:20310214\nDESCRIPTION:Gedenktag\\nZum Ausblenden: Google Kalender> Feiertage"), "", "01-01 -Trial"},
		{icsOf(day, "DTSTART:20310214\nCATEGORIES:Observance"), "", "01-01 -Trial"},
		{icsOf(day+"\nX-APPLE-SPECIAL-DAY:WORK-HOLIDAY", "DTSTART:20310204"), "", "01-01 -Trial"},
		{icsOf(day, "DTSTART:20310607T090000\nDTEND:20310607T180000\nSUMMARY:补班"), "", "01-01 +06-07"},
		{icsOf(day+"\nCATEGORIES:Statutory holiday", "DTSTART:20310204\nCATEGORIES:Solar term"), "", "01-01 -Trial"},
		{regional, "", `!"East", "North"`},
		{regional, `{"region": ["East"]}`, "01-01 01-06"},
	})
}

func TestICSRefusals(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{"BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20290101\nEND:VEVENT\n", "", "!cut short"},
		{"BEGIN:VCALENDARS\nBEGIN:VTIMEZONE\nTZID:X", "", "!outside any VCALENDAR"},
		{icsOf("DTSTART:20290101\nBEGIN:VEVENT"), "", "!where END:VEVENT is due"},
		{icsOf("DTSTART;VALUE=DATE:20290230"), "", `!event 1 ("Trial"): DTSTART: "20290230"`},
		{icsOf("DTSTART:20310101\nSUMMARY:Good", "DTSTART:20290230"), `{"exclude": ["Trial"]}`, "01-01 -Trial"},
		{icsOf("DTSTART:20290105\nDTEND:20290101"), "", "!DTEND is before DTSTART"},
		{icsOf("DTSTART:20290105\nDTEND:99990101"), "", "!at most 30000 dates"},
		{icsOf("DTSTART:20290105\nRRULE:FREQ=YEARLY;BYMONTH=13"), "", `!event 1 ("Trial"): BYMONTH takes 1 to 12`},
		{icsOf("DTSTART:20290105T090000Z"), "", "!gives no day off"},
	})
}
