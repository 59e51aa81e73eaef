package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/belfry/belfry/adapters/internal/action"
	"github.com/belfry/belfry/domain/task"
)

// patience is how long the executor waits for what a supervisor should do at once.
const patience = 5 * time.Second

// Program is what to run.
type Program struct {
	Argv []string
	Env  task.Env
	// Dir is the working folder, or empty for the task's own.
	Dir   string
	Stdin string
	// Reads are more paths that this program may read, even in the data folder.
	Reads []string
	// Held starts the program at Start, not at Release. It must then do nothing
	// of the job's until a byte arrives on its standard input.
	Held bool
}

// Process is one attempt under its supervisor. Call Start, Release and Close in
// that order, or Close sooner to abandon it.
type Process struct {
	// Home is the task's lasting folder.
	Home string
	// Temp is the folder for temporary files, as the job sees it.
	Temp string
	// Scratch is shared with the job until Close. Trust nothing that it holds.
	Scratch string

	box    *Sandbox
	runDir string
	// version is that of the task.
	version uint32
	// leaveHome lets the task's folder be removed.
	leaveHome func()
	plan      plan

	supervisor *exec.Cmd
	output     *os.File
	control    io.Closer
	sending    sync.Mutex
	orders     *gob.Encoder
	// ended is closed once report is set.
	ended  chan struct{}
	report report
}

// Reserve makes the folders of an attempt. Its errors are fit for a Reason.
func (s *Sandbox) Reserve(job *action.Job) (*Process, error) {
	if !s.Isolated() && !s.off && !job.Admin {
		return nil, errors.New("this host gives no sandbox, so only admins' jars and commands run; see --sandbox off")
	}
	uid, err := s.uidOf(job.OwnerID)
	if err != nil {
		return nil, err
	}
	folder := cmp.Or(job.Folder, job.TaskID)
	leaveHome := s.useHome(folder)
	home, err := s.makeHome(folder, uid)
	if err != nil {
		leaveHome()
		return nil, fmt.Errorf("make the task's folder: %w", err)
	}
	runDir, err := os.MkdirTemp(s.runsDir(), "")
	if err != nil {
		leaveHome()
		return nil, fmt.Errorf("make the run's folder: %w", err)
	}
	temp := filepath.Join(runDir, "tmp")
	p := &Process{Home: home, Temp: temp, Scratch: filepath.Join(runDir, "scratch"), box: s, runDir: runDir}
	p.version, p.leaveHome = job.TaskVersion, leaveHome
	for _, dir := range []string{temp, p.Scratch} {
		if err := errors.Join(os.Mkdir(dir, 0o700), handOver(dir, uid)); err != nil {
			p.Close()
			return nil, fmt.Errorf("make the run's folder: %w", err)
		}
	}
	if s.isolation == namespaces {
		p.Temp = "/tmp"
	}
	p.plan = plan{
		Dir: home, Grace: s.grace, Isolation: s.isolation, UID: uid, Home: home, Temp: temp,
		Grants: s.grantsNow(), Hidden: s.hiddenNow(),
		Own: []mount{{Path: home, Writable: true}, {Path: p.Scratch, Writable: true}},
		Env: []string{
			"BELFRY_TASK_ID=" + job.TaskID,
			"BELFRY_RUN_ID=" + job.RunID,
			"BELFRY_SCHEDULED_AT=" + job.ScheduledAt.UTC().Format(time.RFC3339Nano),
			"BELFRY_ATTEMPT=" + strconv.Itoa(job.Attempt),
		},
	}
	return p, nil
}

// Start starts the supervisor. Its errors are fit for a Reason.
func (p *Process) Start(program Program) error {
	p.plan.Argv, p.plan.Stdin, p.plan.Held = program.Argv, program.Stdin, program.Held
	var err error
	if p.plan.Env, err = environment(baseEnv(p.Home, p.Temp, p.plan.userName()), program.Env, p.plan.Env); err != nil {
		return err
	}
	if program.Dir != "" {
		if p.plan.Dir, err = p.box.workingDir(program.Dir); err != nil {
			return err
		}
	}
	for _, path := range program.Reads {
		m, err := resolve(path)
		if err != nil {
			return err
		}
		p.plan.Own = append(p.plan.Own, m)
	}
	if err := p.startSupervisor(); err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}
	return nil
}

func supervisorCommand(binary string) *exec.Cmd {
	return &exec.Cmd{Path: binary, Args: []string{supervisorName}, Env: []string{"GOMAXPROCS=2"}}
}

func (p *Process) startSupervisor() error {
	cmd := supervisorCommand(p.box.binary)
	if err := configure(cmd, &p.plan); err != nil {
		return err
	}
	output, jobsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = jobsEnd.Close() }()
	p.output, cmd.Stderr = output, jobsEnd
	control, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	p.control = control
	reports, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.supervisor, p.orders, p.ended = cmd, gob.NewEncoder(control), make(chan struct{})
	go p.awaitReport(reports)
	// A write fails only if the supervisor has ended, and then the report says why.
	_ = p.orders.Encode(&p.plan)
	go p.forwardLease()
	return nil
}

func (p *Process) awaitReport(reports io.Reader) {
	if gob.NewDecoder(reports).Decode(&p.report) == nil {
		// The kernel takes milliseconds to dismantle namespaces. The result need not wait.
		close(p.ended)
		_ = p.supervisor.Wait()
		return
	}
	// Nobody knows how far the job got, so it must count as released.
	p.report = report{Released: true, Outcome: action.Failed, Reason: fmt.Sprintf("the job's supervisor died (%v)", p.supervisor.Wait())}
	close(p.ended)
}

func (p *Process) forwardLease() {
	for {
		select {
		case <-p.send(order{}):
		case <-p.ended:
			return
		}
	}
}

// send stamps an order with the lease, and returns the signal of the next renewal.
func (p *Process) send(o order) (renewed <-chan struct{}) {
	p.sending.Lock()
	defer p.sending.Unlock()
	o.Lease, renewed = p.box.currentLease()
	_ = p.orders.Encode(o)
	return renewed
}

// Release lets the job run and waits until nothing of it is left. If released
// is false, none of the job's code ran.
func (p *Process) Release(ctx context.Context, timeout time.Duration, output io.Writer) (result action.Result, released bool) {
	select {
	case <-p.ended:
		return p.result(""), false
	default:
	}
	guarded, err := p.box.guard.admit(p)
	if err != nil {
		return Refusal(err), false
	}
	var watching sync.WaitGroup
	watching.Go(func() { guarded.watch(p.ended) })
	p.send(order{Release: ctx.Err() == nil, Stop: ctx.Err() != nil, Timeout: timeout})
	copied := make(chan struct{})
	var last tail
	go func() {
		defer close(copied)
		printed := io.TeeReader(p.output, &last)
		if output != nil {
			_, _ = io.Copy(output, printed)
		}
		// A writer that has failed must not leave the job blocked on a full pipe.
		_, _ = io.Copy(io.Discard, printed)
	}()
	select {
	case <-p.ended:
	case <-ctx.Done():
		go p.send(order{Stop: true})
		p.awaitEnd(p.plan.Grace + patience)
	}
	select {
	case <-copied:
	case <-time.After(patience):
		// A process outside the tree was handed the pipe.
		_ = p.output.Close()
		<-copied
	}
	watching.Wait()
	return guarded.finish(p.result(string(last.text))), p.report.Released
}

// awaitEnd kills a supervisor that does not answer. In a pid namespace that ends the job too.
func (p *Process) awaitEnd(limit time.Duration) {
	select {
	case <-p.ended:
	case <-time.After(limit):
		_ = p.supervisor.Process.Kill()
		<-p.ended
	}
}

// result is given the end of the job's output.
func (p *Process) result(output string) action.Result {
	result := action.Result{Outcome: p.report.Outcome, Reason: p.report.Reason, Dir: p.plan.Dir}
	if p.report.Exited {
		result.ExitCode = new(p.report.ExitCode)
	}
	if result.Outcome == action.Failed {
		if result.Reason == "" {
			result.Reason = "exit code " + strconv.Itoa(p.report.ExitCode)
		}
		if blame := p.plan.blame(output); blame != "" {
			result.Reason += " (" + blame + ")"
		}
	}
	result.Reason = p.report.withLeftovers(result.Reason)
	return result
}

// Close kills what is left of the job and removes its temporary files.
func (p *Process) Close() {
	if p.supervisor != nil {
		_ = p.control.Close()
		p.awaitEnd(patience)
	}
	if p.output != nil {
		_ = p.output.Close()
	}
	// What cannot be removed now is tried again at the next start.
	_ = removeTree(p.runDir)
	p.leaveHome()
}
