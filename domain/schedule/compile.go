package schedule

import (
	"slices"
	"time"

	"github.com/belfry/belfry/domain/problem"
)

// Compile checks a spec and does all the work that could take long, under a
// budget. cal is the calendar that the spec names, or nil. Errors are
// [*problem.Error].
func Compile(spec Spec, cal *Calendar) (*Schedule, error) { return CompileEdit(spec, nil, cal) }

// CompileEdit is [Compile] for a spec that replaces previous, which may be nil. An
// ambiguous cron line that is stored already may stay, and keeps its times.
func CompileEdit(spec Spec, previous *Spec, cal *Calendar) (*Schedule, error) {
	if err := checkNewCron(spec, previous); err != nil {
		return nil, err
	}
	s, counted, err := build(&spec, cal)
	if err != nil || s.plan == nil {
		return s, err
	}
	if err := s.plan.resolveCounts(counted); err != nil {
		return nil, err
	}
	s.plan.bound()
	if err := s.checkFires(); err != nil {
		return nil, err
	}
	return s, nil
}

// Load rebuilds a schedule that Compile once accepted from its spec and its
// [Schedule.Memo], without the heavy work. Under a changed calendar the result
// may never fire.
func Load(spec Spec, memo string, cal *Calendar) (*Schedule, error) {
	s, counted, err := build(&spec, cal)
	if err != nil || s.plan == nil {
		return s, err
	}
	if err := s.plan.recall(memo, counted); err != nil {
		return nil, problem.New(problem.Damaged, "the stored memo %.200q does not fit its schedule: %v", memo, err)
	}
	s.plan.bound()
	return s, nil
}

// countedRule is a rule whose COUNT has yet to become a last time.
type countedRule struct {
	*rule
	count int64
}

func build(spec *Spec, cal *Calendar) (*Schedule, []countedRule, error) {
	k, err := kindOf(*spec)
	if err != nil {
		return nil, nil, err
	}
	if _, err := dialectOf(*spec); err != nil {
		return nil, nil, err
	}
	loc, err := ParseZone(spec.Timezone)
	if err != nil {
		return nil, nil, at("schedule.timezone", err)
	}
	if spec.Count < 0 {
		return nil, nil, problem.Field("schedule.count", "%d is not a number of runs", spec.Count)
	}
	s := &Schedule{kind: k, loc: loc}
	if k == kindAt {
		m, err := parseMoment(spec.At, loc)
		if err != nil {
			return nil, nil, at(k.location(), err)
		}
		s.at, s.gap = m.micro, int32(wallAt(loc, m.second())-m.wall)
		if !spec.FiltersDays() && spec.Start == "" && spec.End == "" && spec.Roll == "" {
			return s, nil, nil
		}
	}
	p := &plan{spec: *spec, loc: loc, start: minMicro, end: maxMicro}
	p.spec.Only, p.spec.Except = slices.Clone(spec.Only), slices.Clone(spec.Except)
	s.plan = p
	var set *recurrenceSet
	if k == kindRRule {
		// Read first, as its DTSTART may name the zone of everything else.
		if set, err = parseRecurrenceSet(spec, loc); err != nil {
			return nil, nil, at(k.location(), err)
		}
		s.loc, p.loc = set.loc, set.loc
	}
	start, err := p.setWindow()
	if err != nil {
		return nil, nil, err
	}
	var counted []countedRule
	switch k {
	case kindAt:
		p.origin.micro = s.at
		p.addInstant(p.origin.second())
	case kindEvery, kindAfterFinish:
		err = p.setInterval(start)
	case kindCron:
		err = p.setCron()
	case kindRRule:
		counted = p.setRecurrences(set)
	}
	if err != nil {
		return nil, nil, at(k.location(), err)
	}
	if err := p.setDayRules(); err != nil {
		return nil, nil, err
	}
	if err := p.setCalendar(cal); err != nil {
		return nil, nil, err
	}
	return s, counted, nil
}

func (p *plan) setWindow() (start moment, err error) {
	if p.spec.Start != "" {
		if start, err = parseMoment(p.spec.Start, p.loc); err != nil {
			return start, at("schedule.start", err)
		}
		p.start = start.micro
	}
	if p.spec.End == "" {
		return start, nil
	}
	end, err := parseMoment(p.spec.End, p.loc)
	if err != nil {
		return start, at("schedule.end", err)
	}
	p.end = end.micro
	if end.precision == dayPrecision {
		p.end = min(resolve(p.loc, end.wall+daySeconds)*micros-1, maxMicro)
	}
	if p.end < p.start {
		return start, problem.Field("schedule.end", "the schedule never fires: its end, %s, is before its start, %s", p.spec.End, p.spec.Start)
	}
	return start, nil
}

func (p *plan) setInterval(start moment) (err error) {
	if p.period, err = parseInterval(p.spec.Every + p.spec.AfterFinish); err != nil {
		return err
	}
	if p.spec.Start == "" {
		return problem.Field("schedule.start", "an interval counts from start, and there is none")
	}
	p.origin = start
	if p.spec.AfterFinish != "" || p.ragged() {
		return nil
	}
	p.rules = []*rule{intervalRule(p.period, start)}
	if p.period.Elapsed == 0 && resolve(p.loc, start.wall) != start.second() {
		// The start is the clock's second showing of its wall time, and still runs.
		p.addInstant(start.second())
	}
	return nil
}

func (p *plan) setCron() error {
	line, err := cronLineOf(p.spec)
	if err == nil {
		p.rules = []*rule{line.rule()}
	}
	return err
}

func (p *plan) setRecurrences(set *recurrenceSet) (counted []countedRule) {
	p.origin = moment{micro: set.start.second() * micros, wall: set.start.wall, precision: time.Second}
	if p.start == set.start.micro {
		p.start = p.origin.micro // rules count in whole seconds
	}
	rulesOf := func(recurs []*recur) (rules []*rule) {
		for _, r := range recurs {
			built := r.rule(p.origin, p.loc)
			rules = append(rules, built)
			if r.Count != 0 {
				counted = append(counted, countedRule{built, int64(r.Count)})
			}
		}
		return rules
	}
	p.rules, p.exrules = rulesOf(set.rules), rulesOf(set.exrules)
	if len(p.rules) == 0 {
		p.addInstant(p.origin.second())
	}
	for _, m := range set.rdates {
		if m.precision == dayPrecision {
			m.micro = sameTimeOn(dayOf(m.wall), p.origin, p.loc)
		}
		p.addInstant(m.second())
	}
	for _, m := range set.exdates {
		d := p.listed()
		if m.precision == dayPrecision {
			d.droppedDays.add(dayOf(m.wall))
		} else {
			d.dropped = append(d.dropped, m.second())
		}
	}
	if p.dates != nil {
		slices.Sort(p.dates.added)
		slices.Sort(p.dates.dropped)
	}
	return counted
}

// began is the later of start and DTSTART, or minMicro without either.
func (p *plan) began() int64 {
	if p.spec.RRule != "" {
		return max(p.start, p.origin.micro)
	}
	return p.start
}

func (p *plan) setDayRules() (err error) {
	if n := len(p.spec.Only) + len(p.spec.Except); n == 0 {
		return nil
	} else if n > maxDayRules {
		return problem.Field("schedule", "there are %d day rules, and the limit is %d", n, maxDayRules).
			Try("put long lists of days off in a calendar")
	}
	life := lifetime{first: minDay, last: maxDay}
	if began := p.began(); began != minMicro {
		life.first = localDay(p.loc, began)
	}
	if p.end < maxMicro {
		life.last = localDay(p.loc, p.end)
	}
	life.lastFrom = life.last
	if p.spec.End == "" && p.spec.Every != "" && p.spec.Count > 0 {
		if end := p.period.after(p.origin, int64(p.spec.Count-1), p.loc); end < maxMicro {
			life.lastFrom = localDay(p.loc, end)
		}
	}
	if p.only, err = newDayList("only", p.spec.Only, life); err != nil {
		return err
	}
	p.except, err = newDayList("except", p.spec.Except, life)
	return err
}

func (p *plan) setCalendar(cal *Calendar) error {
	switch keyword(p.spec.Roll) {
	case "", "skip":
	case "previous":
		p.roll = rollPrevious
	case "next":
		p.roll = rollNext
	default:
		return problem.Field("schedule.roll", "%.40q is not skip, previous or next", p.spec.Roll)
	}
	switch {
	case p.spec.Calendar == "" && p.roll != rollSkip:
		return problem.Field("schedule.roll", "roll needs a calendar of days off").
			Try("set calendar; one with no dates has only weekends off")
	case p.spec.Calendar == "":
		return nil
	case cal == nil:
		return problem.Field("schedule.calendar", "there is no calendar named %.130q", p.spec.Calendar)
	case p.roll != rollSkip && p.spec.Every != "" && p.ragged():
		return problem.Field("schedule.roll", "times can only be moved if every is a whole number of seconds")
	}
	p.cal = cal
	return nil
}
