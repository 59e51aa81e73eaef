package service

// Describe is a task's schedule in words, or "" if it cannot be had.
func (c *Caller) Describe(ref string) string {
	t, err := c.task(ref)
	if err != nil {
		return ""
	}
	plan, err := c.state.ScheduleOf(t)
	if err != nil {
		return ""
	}
	return plan.Describe()
}
