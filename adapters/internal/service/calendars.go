package service

import (
	"cmp"
	"context"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/calendarfile"
	"github.com/belfry/belfry/domain/ledger"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

func (c *Caller) showCalendar(cal *ledger.Calendar) api.Calendar {
	return api.Calendar{Name: cal.Name, Version: c.state.Version(ledger.CalendarRef(cal.Name)), CalendarSpec: cal.Days.Spec()}
}

// PutCalendar saves a calendar, and reschedules the tasks that use it.
func (s *Service) PutCalendar(
	ctx context.Context, c *Caller, name string, spec schedule.CalendarSpec,
) (v api.Calendar, created bool, err error) {
	days, err := schedule.NewCalendar(spec)
	if err == nil {
		v = api.Calendar{Name: name, CalendarSpec: days.Spec()}
	}
	cmd := &ledger.SaveCalendar{Name: name, Spec: v.CalendarSpec}
	o, err := s.apply(ctx, c, "saving a calendar", cmd, cmp.Or(task.CheckName("name", name), err))
	v.Version = o.Version
	return v, o.Created, err
}

// ImportCalendar reads a file of days off and, unless it is a dry run, saves it as PutCalendar does.
// home is the caller's own zone.
func (s *Service) ImportCalendar(
	ctx context.Context, c *Caller, name string, file []byte, options api.CalendarImport, home *time.Location,
) (v api.Calendar, created bool, err error) {
	if err := cmp.Or(c.MustAdmin("saving a calendar"), task.CheckName("name", name)); err != nil {
		return v, false, err
	}
	read, err := calendarfile.Read(file, options, home)
	if err != nil {
		return v, false, err
	}
	if options.DryRun {
		read.Name = name
		return read, false, nil
	}
	v, created, err = s.PutCalendar(ctx, c, name, read.CalendarSpec)
	v.Import = read.Import
	return v, created, err
}

// Calendar returns a calendar. Calendars are shared by all users.
func (s *Service) Calendar(c *Caller, name string) (api.Calendar, error) {
	cal := c.state.Calendar(name)
	if cal == nil {
		return api.Calendar{}, ledger.Missing("calendar", name)
	}
	return c.showCalendar(cal), nil
}

// Calendars lists calendars by name.
func (s *Service) Calendars(c *Caller, p Paging) (api.Page[api.Calendar], error) {
	return pageOf(p, c.state.Calendars(), func(cal *ledger.Calendar) string { return cal.Name },
		func(cal *ledger.Calendar) (api.Calendar, bool) { return c.showCalendar(cal), true })
}

// DeleteCalendar deletes a calendar that no unfinished task uses.
func (s *Service) DeleteCalendar(ctx context.Context, c *Caller, name string) error {
	_, err := s.apply(ctx, c, "deleting a calendar", &ledger.DeleteCalendar{Name: name}, nil)
	return err
}
