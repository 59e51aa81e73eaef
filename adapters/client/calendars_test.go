package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/server/servertest"
	"github.com/belfry/belfry/domain/problem"
)

func TestImportCalendarSendsEveryOption(t *testing.T) {
	s := servertest.Start(t)
	c, ctx := connect(t, s.Base, s.Token), t.Context()
	file := strings.NewReader("date;announced;name;type;region\n" +
		"01/06/2131 23:00Z;01/01/2130;Summer;;north\n" +
		"03/06/2131;01/01/2130;Swap, first;;north\n" +
		"04/06/2131;01/01/2130;Cards & gifts;Observance;east\n" +
		"05/06/2131;01/01/2130;Fair;;east\n" +
		"06/06/2131;01/01/2130;Harvest;;south\n")
	options := api.CalendarImport{
		DryRun: true, DateOrder: api.DayFirst, Region: []string{"north", "east"}, Column: "date", Timezone: "Europe/Berlin",
		Include: []string{"Cards & gifts"}, Exclude: []string{"Fair"}, Working: []string{"Swap, first"}, Weekend: []string{"fri", "sun"},
	}
	const want = "[2131-06-02 2131-06-04] [2131-06-03] [friday sunday] Summer"
	brief := func(c api.Calendar) string {
		return fmt.Sprint(c.Dates, c.Working, c.Weekend, " ", c.Names["2131-06-02"])
	}
	got, err := c.ImportCalendar(ctx, "off", file, options)
	if err != nil || brief(got) != want || !got.Import.DryRun || got.Import.Titles[0].Title != "Fair" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := c.Calendar(ctx, "off"); !errors.Is(err, problem.NotFound) {
		t.Fatalf("after a dry run: %v", err)
	}
	options.DryRun = false
	if _, err := c.ImportCalendar(ctx, "off", file, options); err != nil {
		t.Fatal(err)
	}
	if got, err := c.Calendar(ctx, "off"); err != nil || brief(got) != want {
		t.Errorf("got %+v, %v", got, err)
	}
}
