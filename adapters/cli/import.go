package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/files/crontab"
	"github.com/belfry/belfry/adapters/internal/files/jobpath"
	"github.com/belfry/belfry/adapters/internal/files/taskfile"
	"github.com/belfry/belfry/domain/schedule"
	"github.com/belfry/belfry/domain/task"
)

const maxCrontab = 4 << 20

type importCommands struct {
	Crontab importCrontab `cmd:"" help:"Print a crontab as the YAML that apply reads. Needs no server."`
}

type importCrontab struct {
	File     string `arg:"" help:"The crontab; - for standard input."`
	Timezone string `placeholder:"ZONE" aliases:"tz" help:"The zone of the host that ran it, for jobs above any CRON_TZ. Yours by default."`
	System   *bool  `negatable:"" help:"A user's name stands before each command. By default the path or the lines must show it."`
	Dialect  string `placeholder:"SYSTEM" help:"How to read lines of six or seven time fields: vixie, quartz, spring or aws."`
	Prefix   string `placeholder:"TEXT" help:"Start each task's name with this."`
	printer
}

func (*importCrontab) Help() string {
	return help("Plain 'java -jar' lines become jar tasks, and others commands. "+
		"A line that cannot be converted is named with the reason, and the exit code is then 1.",
		"crontab -l | belfry import crontab - > tasks.yaml",
		"belfry import crontab /etc/cron.d/billing --prefix web1- --timezone Europe/Lisbon")
}

func (c *importCrontab) Run() error {
	text, err := readText(c.File, maxCrontab)
	if err != nil {
		return err
	}
	o := crontab.Options{
		Zone: c.Timezone, System: c.System, Installed: installed, Dialect: schedule.Dialect(c.Dialect), Prefix: c.Prefix, Now: time.Now(),
	}
	if o.Zone == "" {
		if o.Zone, err = callerZone(); err != nil {
			return err
		}
	} else if _, err := schedule.ParseZone(o.Zone); err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	full, _ := filepath.Abs(c.File) // only a hint
	if o.System == nil && (full == "/etc/crontab" || filepath.Base(filepath.Dir(full)) == "cron.d") {
		o.System = new(true)
	}
	lines, system := crontab.Convert(text, o)
	if !slices.ContainsFunc(lines, func(l crontab.Line) bool { return l.Task != nil || l.Refusal != nil }) {
		// After a crontab -l that failed, an empty list would have apply --prune delete every task.
		return fmt.Errorf("%s holds no jobs", source(c.File))
	}
	if err := c.write(lines); err != nil {
		return err
	}
	return c.report(lines, o.Zone, system)
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (c *importCrontab) write(lines []crontab.Line) error {
	if c.JSON {
		var tasks []api.Task
		for _, line := range lines {
			if line.Task != nil {
				tasks = append(tasks, api.Task{Spec: *line.Task})
			}
		}
		return tasksAsJSON(tasks)
	}
	file := taskfile.NewWriter(os.Stdout)
	file.Comment("Converted from a crontab. on_lost, overlap and catch_up are set to what cron does;")
	file.Comment("remove them to have Belfry retry lost runs, skip overlaps and catch up after an outage.")
	for _, line := range lines {
		if line.Refusal != nil {
			file.Comment(fmt.Sprintf("NOT CONVERTED, line %d: %s", line.Number, line.Text))
			file.Comment("  " + line.Refusal.Error())
		}
	}
	for _, line := range lines {
		if line.Task != nil {
			file.Task(api.Task{Spec: *line.Task}, append([]string{fmt.Sprintf("line %d: %s", line.Number, line.Text)}, line.Notes...)...)
		}
	}
	return file.Close()
}

// report says what was refused, what differs from cron, and what is left to do.
func (c *importCrontab) report(lines []crontab.Line, zone string, system bool) error {
	var converted, refused int
	var uploads []string
	listed := map[string]bool{}
	needs := jobpath.Needs{}
	for _, line := range lines {
		if line.Refusal != nil {
			note("%s:%d: not converted: %v", source(c.File), line.Number, line.Refusal)
			refused++
		}
		for _, text := range line.Notes {
			note("%s:%d: note: %s", source(c.File), line.Number, text)
		}
		if line.Task == nil {
			continue
		}
		converted++
		needs.Add(line.Task.Action)
		if line.Jar != "" && !listed[line.Jar] {
			listed[line.Jar] = true
			uploads = append(uploads, task.ShellWords("belfry", "jar", "upload", line.Jar, "--name", line.Task.Action.Jar.Name))
		}
	}
	note("Converted %s. Times are in %s unless CRON_TZ says otherwise.", counted(converted, "job"), zone)
	if converted > 0 {
		note("The programs themselves were not read. They will run in a sandbox, so try each with 'belfry task run NAME --wait'.")
	}
	if system {
		note("It was read as a system crontab. Jobs do not run as its users or with root's rights; the label cron-user keeps the names.")
	}
	if len(needs) > 0 {
		note("%s", grantAdvice(needs))
	}
	if len(uploads) > 0 {
		note("Before applying it, upload the jars:")
	}
	for _, upload := range uploads {
		note("    %s", upload)
	}
	if refused > 0 {
		return fmt.Errorf("%s could not be converted", counted(refused, "line"))
	}
	return nil
}
