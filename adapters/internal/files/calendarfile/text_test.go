package calendarfile_test

import (
	"fmt"
	"testing"
	"time"
)

func TestSpellingsOfDates(t *testing.T) {
	t.Parallel()
	for _, date := range []string{
		"2031-12-25", "2031/12/25", "2031.12.25", "20311225", "2031年12月25日", "2031. 12. 25.", "2031-12-25T00:00:00Z", "2031-12-25 00:00:00",
		"2031-12-25T00:00:00+09:00", "25/12/2031", "12/25/2031", "25.12.2031", "25-12-2031", "12/25/31", "12/25/2031 12:00:00 AM", "25-Dec-2031",
		"25-Dec-31", "25DEC2031", "25 December 2031", "25th of December, 2031", "Dec. 25, 2031", "Thursday, December 25th, 2031",
		"Do, 25. Dezember 2031", "25 de diciembre de 2031", "2031-Dec-25",
	} {
		check(t, []reading{
			{date, "", "12-25"},
			{date + " Feast", "", "12-25"},
			{"Name;When\nFeast;" + date, "", "12-25"},
			{`[{"date": "` + date + `"}]`, "", "12-25"},
		})
	}
}

func TestTheOrderOfDayAndMonth(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{"01/02/2031\n25/12/2031", "", "02-01 12-25"},
		{"01/02/2031\n12/25/2031", "", "01-02 12-25"},
		{"01/01/2031", "", "01-01"},
		{"Date (mm-dd-yyyy),Name\n01-02-2031,A", "", "01-02"},
		{"Date (DD/MM/YYYY),Name\n01/02/2031,A", "", "02-01"},
		{"Date (DD/MM/YYYY),Name\n01/02/2031,A", `{"date_order": "month-first"}`, "01-02"},
		{"Date (DD/MM/YYYY),Name\n12/25/2031,A", "", "!the header says day-first"},
		{"2031-12-25\n01/02/2031", "", `!date_order: line 2: "01/02/2031" could be 1 February 2031 or 2 January 2031`},
		{"01.02.2031", `{"date_order": "day-first"}`, "02-01"},
		{"01/02/2031", `{"date_order": "month-first"}`, "01-02"},
		{"25/12/2031\n12/26/2031", "", `!line 2: "12/26/2031" is month-first, but "25/12/2031" is not month-first`},
		{"25/12/2031", `{"date_order": "month-first"}`, "!is day-first, but the order given is month-first"},
		{"31-12-25", "", "!set date order to day-first or year-first"},
		{"31-12-25", `{"date_order": "year-first"}`, "12-25"},
		{"2031-12-24T23:00:00Z", "", "!set timezone"},
		{"2031-12-24T23:00:00Z", `{"timezone": "Europe/Berlin"}`, "12-25"},
	})
}

func TestLists(t *testing.T) {
	t.Parallel()
	check(t, []reading{
		{"Holidays 2031/2032\nUpdated 2030-11-05\n\n# 2031-03-03\n2031-01-01,Opening\n2031-05-01 Spring\n", "", "01-01 05-01"},
		{"2031-01-01, 2031-05-01", "", "01-01 05-01"},
		{"['01-Jan-2031', '01-May-2031']", "", "01-01 05-01"},
		{"2031,1,1\n2031,5,1", "", "01-01 05-01"},
		{"2031-12-24 to 2031-12-26 Feast", "", "12-24 12-25 12-26"},
		{"24-26 December 2031", "", "12-24 12-25 12-26"},
		{"December 24-26, 2031", "", "12-24 12-25 12-26"},
		{"24.-26.12.2031", "", "12-24 12-25 12-26"},
		{"holidays:\n- 2031-06-02\nworkdays:\n- 2031-06-07", "", "06-02 +06-07"},
		{"2031-01-01 Opening\nEid: to be announced", "", "01-01 -Eid: to be announced"},
		{"[north]\n2031-01-01\n[south]\n2031-01-02", `{"region": ["south"]}`, "01-02"},
		{"24 Dec - 26 Dec 2031", "", "!part of another date"},
		{"24 and 25 December 2031", "", "!part of another date"},
		{"Feast: Thursday 25 December 2031", "", "12-25"},
		{"2031-01-01\n2031-12-24,25,26", "", "!line 2"},
		{"2031-12-24 to 26", "", "!part of another date"},
		{"2031-05-01 - 1st of May\n2031-05-08 8 May", "", "05-01 05-08"},
		{"2031-12-24 Сокращённый день\n2031-12-25", "", "12-25 -Сокращённый день"},
		{"2031-12-24/26", "", "!part of another date"},
		{"2031-12-24,2031-12-26\n2031-01-01,2031-01-02", "", "!line 1: it has several dates"},
		{"2031-12-26 - 2031-12-24", "", "!before it starts"},
		{"2031-01-01\n2031-02-30", "", `!line 2: there is no such date as "2031-02-30"`},
		{"2031-01-01\n2031-O2-03", "", "!line 2"},
		{"25 December\n2031-01-01", "", "!line 1"},
		{"2031-01-01\n3 M\xe4rz 2031", "", "!line 2"},
	})
}

func TestTables(t *testing.T) {
	t.Parallel()
	const regions = "date,name,country,state\n2031-01-01,A,AU,\n2031-03-03,B,AU,WA\n2031-03-10,C,AU,VIC|SA\n2031-02-06,D,NZ,"
	check(t, []reading{
		{"Days off;;\nAs of;2030-11-05;\n;;\nNo;Holiday;DATE\n1;Opening;2031-01-01\n\n2;Spring;2031-05-01\n", "", "01-01 05-01"},
		{"| Date | Name |\n|---|---|\n| 2031-01-01 | Opening |", "", "01-01"},
		{"Year,Month,Day\n2031,1,1\n2031,May,1", "", "01-01 05-01"},
		{"Year,Date,Name\n2031,1 Jan,Opening", "", "01-01"},
		{"연도,날짜\n2031,01-02\n2031,12-25", "", "01-02 12-25"},
		{"Holiday,2031,2032 date\nOpening,2031-01-01,2032-01-01", "", "01-01 2032-01-01"},
		{"date,name,updated_at\n2031-01-01,Opening,2030-11-05", "", "01-01"},
		{"name,start,end\nFeast,2031-12-24,2031-12-26\nOpening,2031-01-01,", "", "01-01 12-24 12-25 12-26"},
		{"start,end\n2031-01-01,2031-01-02\n2031-05-01,2031-05-02\n2031-12-25,2031-12-26", "", "01-01 05-01 12-25"},
		{"start,end\n2031-12-24T00:00,2031-12-27T00:00", "", "12-24 12-25 12-26"},
		{"date,days\n2031-12-24,2", "", "12-24 12-25"},
		{"date,observed\n2031-01-04,2031-01-06\n2031-05-01,", "", "01-06 05-01"},
		{"Holidays,Early_Closes\n2031-12-25,2031-12-24\n2031-12-26,", "", "12-25 12-26 -Early_Closes"},
		{"US,UK\n2031-07-04,2031-08-25", "", `!column: several columns hold dates: "US", "UK"`},
		{"US,UK\n2031-07-04,2031-08-25", `{"column": "uk"}`, "08-25"},
		{"date,name,is_holiday\n2031-01-01,Opening,yes\n2031-05-11,Cards,no", "", "01-01 -Cards"},
		{"date,name\n2031-01-01,Opening\nTBA,Eid", "", "01-01 -Eid"},
		{"2031-01-01,1\n2031-01-02,0", "", "!column 2 says yes or no"},
		{"date,name\n47849,Opening\n48207,Feast", "", "01-01 12-25"},
		{"start,end,id\n48206.0,48207.0,47849", "", "12-24 12-25"},
		{"date,name\n40731,Summer\n251231,Feast", "", "!spreadsheet"},
		{"date,name\n2031-04-21,Выходной день — рабочий день перенесён\n2031-04-26,Рабочий день за выходной", "", "04-21 +04-26"},
		{"date,name\n2031-06-02,端午节 不补班\n2031-06-03,放假，无需上班\n2031-06-07,端午节补班", "", "06-02 06-03 +06-07"},
		{"date,name\n2031-01-01,An\u0303o\n2031-05-01,Spring", `{"exclude": ["Año"]}`, "05-01 -Año"},
		{"date,name\n2031-01-01,Opening\nMay 1,Spring", "", `!line 3: "May 1" is not a date`},
		{"NAME,VALUE\nOpening,0101\nSpring,0501\nEaster,20310413", "", `!line 2: "0101" is not a date`},
		{"name,date\nOpening,2031-01-01\nKing, Jr.,2031-01-20", "", "!line 3: its date is not in column date"},
		{"date,name\n2031-01-01,\"Opening\n2031-05-01,Spring\n", "", "!line 2: a quote is not closed"},
		{regions, "", `!region: the file's days differ by region: "AU", "NZ"`},
		{regions, `{"region": ["nz"]}`, "02-06"},
		{regions, `{"region": ["AU"]}`, `!"SA", "VIC", "WA"; set region to one or more of them, to nationwide`},
		{regions, `{"region": ["AU", "SA"]}`, "01-01 03-10"},
		{regions, `{"region": ["AU", "nationwide"]}`, "01-01"},
		{regions, `{"region": ["all"]}`, "01-01 02-06 03-03 03-10"},
		{regions, `{"region": ["UK"]}`, `!the file has no region "UK"`},
		{"date,global\n2031-01-01,True\n2031-01-06,False", `{"region": ["nationwide"]}`, "01-01"},
	})
}

func TestTablesOfEveryDay(t *testing.T) {
	t.Parallel()
	february := func(header string, off func(day int, weekend bool) bool) string {
		for day := 1; day <= 28; day++ {
			date := time.Date(2031, 2, day, 0, 0, 0, 0, time.UTC)
			header += fmt.Sprintf("\n%s,%t", date.Format("20060102"), off(day, (date.Weekday()+1)%7 < 2))
		}
		return header
	}
	countries := "date,name,country"
	for day := 1; day <= 28; day++ {
		countries += fmt.Sprintf("\n2031-02-%02d,Feast,C%d", day, day)
	}
	withWeekends := func(day int, weekend bool) bool { return day == 3 || weekend && day != 8 }
	check(t, []reading{
		{february("date,isHoliday", withWeekends), "", "02-01 02-02 02-03 02-09 02-15 02-16 02-22 02-23 +02-08"},
		{february("date,isHoliday", func(day int, _ bool) bool { return day == 3 }), "", "02-03"},
		{countries, `{"region": ["C3"]}`, "02-03"},
		{february("date,code", withWeekends), "", "!lists every day"},
	})
}

func TestJSON(t *testing.T) {
	t.Parallel()
	const regions = `{"north": {"events": [{"title": "A", "date": "2031-01-02"}]},
		"south": {"events": [{"title": "B", "date": "2031-01-03"}]}}`
	check(t, []reading{
		{`["2031-01-01", "2031-05-01"]`, "", "01-01 05-01"},
		{`[20310101]`, "", "01-01"},
		{`{"2031": ["2031-01-01"], "2032": ["2032-01-01"]}`, "", "01-01 2032-01-01"},
		{`{"2031-01-01": true, "2031-01-02": false, "2031-05-01": {"name": "Spring"}}`, "", "01-01 05-01 -(no title)"},
		{`{"updated": "2030-11-05", "from": "2031-01-01", "to": "2031-12-31", "holidays": [{"day": "2031-05-01"}]}`, "", "05-01"},
		{`{"year": 2031, "source": "x", "dates": ["2031-05-01"]}`, "", "05-01"},
		{`{"meta": {"date": "2030-11-05"}, "response": {"holidays": [{"name": "A", "date": {"iso": "2031-05-01"}, "type": ["National holiday"]},
			{"name": "B", "date": {"iso": "2031-05-11"}, "type": ["Observance"]}]}}`, "", "05-01 -B"},
		{`{"items": [{"summary": "A", "created": "2030-01-01", "start": {"date": "2031-05-01"}, "end": {"date": "2031-05-02"}}]}`, "", "05-01"},
		{`{"days": [{"date": "2031-06-02", "isOffDay": true}, {"date": "2031-06-07", "isOffDay": false}]}`, "", "06-02 +06-07"},
		{`{"holidays": ["2031-06-02"], "workdays": ["2031-06-07"]}`, "", "06-02 +06-07"},
		{`[{"Name": "A", "StartDate": "2031-06-02", "EndDate": "2031-06-03", "CompDays": ["2031-06-07"]}]`, "", "06-02 06-03 +06-07"},
		{`{"columns": ["name", "date"], "data": [["A", "2031-05-01"]]}`, "", "05-01"},
		{`[{"year": 2031, "month": 5, "day": 1}]`, "", "05-01"},
		{"{\"date\": \"2031-01-01\"}\n{\"date\": \"2031-05-01\"}\n", "", "01-01 05-01"},
		{regions, "", `!region: the file's days differ by region: "north", "south"; set region to`},
		{regions, `{"region": ["South"]}`, "01-03"},
		{`[{"country": "A", "holidays": ["2031-01-01"]}, {"country": "B", "holidays": ["2031-01-02"]}]`, `{"region": ["B"]}`, "01-02"},
		{`[{"name": "A", "holidays": ["2031-01-01"]}, {"name": "B", "holidays": ["2031-01-02"]}]`, "", `!differ by region: "A", "B"`},
		{`[{"name": "A", "dates": ["2031-01-01"]}, {"name": "B", "dates": ["2031-01-02"]}]`, "", "01-01 01-02"},
		{`[{"date": "2031-01-01", "counties": null}, {"date": "2031-01-06", "counties": ["X-1"]}]`, `{"region": ["nationwide"]}`, "01-01"},
		{`["2031-01-01", "05-01"]`, "", `!"05-01" is not a date`},
		{`{"2031-01-01": 2}`, "", "!has the code 2"},
		{"[\n\"2031-01-01\",]", "", "!breaks at line 2"},
		{`["2031-01-01"`, "", "!not valid JSON"},
		{"// days\n{\"date\": \"2031-01-01\"}", "", "!starts with something else"},
		{`{}`, "", ""},
		{`{"dates": ["2031-06-02"], "working": ["2031-06-07"]}`, "", "06-02 +06-07"},
		{`{"dates": ["2031-06-02"], "weekends": ["friday"]}`, "", "!weekends"},
		{`{"dates": ["2031-06-02"], "workin": ["2031-06-07"]}`, "", "!workin"},
	})
}
