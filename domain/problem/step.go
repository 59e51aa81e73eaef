package problem

// Step is a hint that each interface words in its own way, because it is taken
// with a route, a command, a flag or a page. Its value is the wording that is
// true everywhere; adapters/api has the others.
type Step string

// The steps.
const (
	UploadJar     Step = "upload the jar first"
	AddSecret     Step = "add the secret first"
	AddCalendar   Step = "ask an admin to add the calendar"
	ReplaceTask   Step = "edit that task, or choose another name"
	RenameTask    Step = "rename the task in an edit of its own"
	RunNow        Step = "run it now instead"
	BackfillAll   Step = "start the range later, or have every time in it run again"
	BackfillAgain Step = "to run it once more, backfill it with the times that have succeeded"
	NameOwner     Step = "to reach another user's task by name, name its owner"
	CheckSpelling Step = "check its spelling"
	SendToken     Step = "log in first"
	SendVersion   Step = "read it again, and use the version that it shows"
	Resend        Step = "see whether it was stored before you try again"
	KeepCursor    Step = "start again from the first page"
)

// Suggest adds a Step as the hint. name is the object that it is about, if it has one.
func (e *Error) Suggest(step Step, name string) *Error {
	e.Hint, e.Object = string(step), name
	return e
}
