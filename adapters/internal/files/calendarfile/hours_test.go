package calendarfile_test

import "testing"

func TestRowsWithTimesOfDay(t *testing.T) {
	t.Parallel()
	const outlook = "Subject,Start Date,Start Time,End Date,End Time,All day event\n"
	check(t, []reading{
		{outlook + "Feast,12/25/2031,12:00:00 AM,12/26/2031,12:00:00 AM,True", "", "12-25"},
		{outlook + "Feast,25.12.2031,00:00:00,27.12.2031,00:00:00,True\nTalk,8.1.2031,09:00:00,8.1.2031,10:00:00,False",
			"", "12-25 12-26 -Talk"},
		{outlook + "Feast,12/25/2031,8:00 AM,12/25/2031,5:00 PM,True", "", "12-25"},
		{"name,start,end\nFeast,12/25/2031 12:00 AM,12/26/2031 12:00 AM", "", "12-25"},
		{"name,start,end\nFeast,12/25/2031 12:00 AM,12/26/2031 11:59 PM", "", "12-25 12-26"},
		{"name,start,end\nShutdown,2031-08-08 17:00,2031-08-11 08:00", "", "08-09 08-10"},
		{"name,start,end\nA,2031-05-01 00:00,2031-05-01 00:00\nB,2031-12-25 00:00,2031-12-26 00:00", "", "05-01 12-25 12-26"},
		{`[{"name": "Eve", "start": "2031-12-24T13:00:00Z", "end": "2031-12-24T23:00:00Z"},
			{"name": "Feast", "start": "2031-12-24T23:00:00Z", "end": "2031-12-25T23:00:00Z"}]`, `{"timezone": "Europe/Berlin"}`, "12-25 -Eve"},
	})
}

func TestRowsThatSayTheyAreNotOff(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{"date,name,status\n2031-12-24,Eve,Open\n2031-12-25,Feast,Closed", "", "12-25 -Eve"},
		{"date,name,status\n2031-12-24,Eve,1:00 PM close\n2031-12-25,Feast,Closed", "", "12-25 -Eve"},
		{"date,name,active\n2031-12-24,Eve,false\n2031-12-25,Feast,true", "", "12-25 -Eve"},
		{"date,name,type\n2031-12-24,Eve,Not a public holiday\n2031-12-25,Feast,Public holiday", "", "12-25 -Eve"},
		{"date,name,type\n2031-12-24,Eve,Special Working Holiday\n2031-12-25,Feast,Special Non-Working Holiday", "", "12-25 -Eve"},
		{"Summer - July 5, 2031 (observed July 4)", "", "!has part of another date"},
		{"July 4, 2031 Summer (observed)", "", "07-04"},
	})
}
