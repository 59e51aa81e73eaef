package ledger

import (
	"reflect"

	"github.com/google/uuid"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/protocol"
	"github.com/belfry/belfry/domain/task"
)

// Request is a command on its way to the writer.
type Request struct {
	Origin
	// By is the caller, whose rights and limits apply. It is zero for Belfry's own commands, and for open registration.
	By      Credential
	Receipt *Receipt `json:",omitempty"`
	// IfVersion refuses a command about a catalog object unless CheckVersion passes.
	IfVersion uint32 `json:",omitempty"`
	// Command crosses between nodes as JSON of its own; see CommandName.
	Command Command `json:"-"`
}

// Command is something for the writer to do, checked as far as is possible
// without the latest state. Each is a pointer to a struct, and is registered.
type Command interface {
	Target() Target
}

// decider is a command that Execute decides as a whole.
type decider interface {
	decide(tx *Tx, req *Request) Outcome
}

// Target is what a command touches, and what that takes.
type Target struct {
	// Needs is zero for the commands that only Belfry itself gives.
	Needs account.Permission
	// Ref has only an Owner, unless the command is about a catalog object.
	Ref
	// Frees is set if the command only ends or removes something, which no limit and no full disk may prevent.
	Frees bool
}

var commandTypes = map[string]reflect.Type{}

func register(commands ...Command) {
	for _, c := range commands {
		commandTypes[CommandName(c)] = reflect.TypeOf(c).Elem()
	}
}

// CommandName is the name by which another node asks NewCommand for the type.
func CommandName(c Command) string { return reflect.TypeOf(c).Elem().Name() }

// NewCommand returns an empty command to decode into.
func NewCommand(name string) (Command, error) {
	t := commandTypes[name]
	if t == nil {
		return nil, errUnknownCommand()
	}
	return reflect.New(t).Interface().(Command), nil
}

func errUnknownCommand() error {
	return problem.New(problem.Internal, "the scheduler does not know this command").Try("run the same version on every node")
}

func init() {
	register(new(Save), new(SaveBatch), new(Control), new(Release), new(SpendPass), new(Expire), new(Inspect), new(ExecutorUpdate))
}

// Save creates or replaces a task. The caller did the schedule's heavy work
// against the task and calendar that it saw; if either has changed since, the
// result is Stale and the caller works it out again.
type Save struct {
	// ID and Base are the task to replace and its version. With Base zero the
	// task is new, and takes ID if that is set.
	ID    uuid.UUID
	Base  uint32 `json:",omitempty"`
	Owner account.ID
	Spec  task.Definition
	// Clock is the new schedule's first due time. It is nil when the schedule stays.
	Clock      *Clock   `json:",omitempty"`
	Calendar   task.Pos `json:",omitempty"`
	ResetCount bool     `json:",omitempty"`
	// Upsert makes a new task whose name has been taken meanwhile Stale, not refused.
	Upsert bool `json:",omitempty"`
	// Receipt takes the place of the request's in a batch.
	Receipt *Receipt `json:",omitempty"`
}

// Target implements Command.
func (s *Save) Target() Target { return Target{Needs: account.Own, Ref: Ref{Owner: s.Owner}} }

func (s *Save) decide(tx *Tx, req *Request) Outcome { return tx.save(req, s, req.Receipt) }

// SaveBatch is many saves, each authorised and decided by itself. Their outcomes leave the tasks out.
type SaveBatch struct{ Saves []Save }

// Target implements Command.
func (*SaveBatch) Target() Target { return Target{Needs: account.Own} }

// Verb is something to do to a task or one of its runs.
type Verb string

// The verbs.
const (
	Pause    Verb = "pause"
	Resume   Verb = "resume"
	Restart  Verb = "restart"
	Delete   Verb = "delete"
	RunNow   Verb = "run"
	Backfill Verb = "backfill"
	Cancel   Verb = "cancel"
	Retry    Verb = "retry"
)

// Control steers a task.
type Control struct {
	Verb Verb
	Task uuid.UUID
	// Owner is whose task the caller was allowed to steer.
	Owner account.ID
	// IfVersion refuses the command unless the task has that version.
	IfVersion uint32 `json:",omitempty"`
	// Seen, if set, makes the result Stale unless it is still the task's latest change.
	Seen task.Pos `json:",omitempty"`
	// Ranges is what a backfill is to run, and LeftOut counts the times that it need not.
	Ranges  []Range `json:",omitempty"`
	LeftOut int64   `json:",omitempty"`
	// Run is the run to cancel (its ID), or the finished run to retry (whole).
	Run *task.Run `json:",omitempty"`
	// Record is the place of the finished run to retry.
	Record task.Pos `json:",omitempty"`
	// Save is the edit that goes with a restart.
	Save *Save `json:",omitempty"`
}

// Target implements Command.
func (c *Control) Target() Target {
	return Target{Needs: account.Own, Ref: Ref{Owner: c.Owner}, Frees: c.Verb == Pause || c.Verb == Delete || c.Verb == Cancel}
}

// Range is consecutive due times.
type Range struct {
	task.Span
	Count int64
}

// SpendPass ends the console link or session that the request's receipt stands for.
type SpendPass struct {
	// How is LinkUsed or LoggedOut.
	How Type
}

// Target implements Command.
func (c *SpendPass) Target() Target {
	return Target{Needs: account.SelfService, Frees: c.How == LoggedOut}
}

func (c *SpendPass) decide(tx *Tx, req *Request) Outcome {
	return tx.change(req, nil, &Event{Type: c.How, Owner: req.By.User})
}

// ExecutorUpdate carries an executor's claims and results to the dispatcher.
type ExecutorUpdate protocol.Update

// Target implements Command.
func (*ExecutorUpdate) Target() Target { return Target{} }

// Update returns the executor's update that a request carries, or nil.
func (r *Request) Update() *protocol.Update {
	u, _ := r.Command.(*ExecutorUpdate)
	return (*protocol.Update)(u)
}

// Result is the writer's answer, given once everything that it rests on is on disk.
type Result struct {
	Outcome
	Items []Outcome `json:",omitempty"`
	// Seq is a frame that a node must have applied to see the command's effect.
	Seq      uint64
	Executor *protocol.Orders `json:",omitempty"`
	Report   *Report          `json:",omitempty"`
}

// Outcome is what came of a command, or of one Save.
type Outcome struct {
	Err   *problem.Error `json:",omitempty"`
	Stale bool           `json:",omitempty"`
	// Recalled is the change that an earlier request with the same idempotency key made.
	Recalled task.Pos `json:",omitempty"`

	ID      uuid.UUID
	Created bool        `json:",omitempty"`
	Task    *StoredTask `json:",omitempty"`
	// Version is the catalog object's, after the command.
	Version uint32 `json:",omitempty"`
	// LeftOut counts the times that a backfill did not need to run.
	LeftOut int64 `json:",omitempty"`
	// Event is the change that was made, unless it was a Save. It is nil when nothing changed.
	Event *Event `json:",omitempty"`
}

func refused(err error) Outcome { return Outcome{Err: problem.From(err)} }
