package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/client"
)

type auditCommands struct {
	Log     auditLog       `cmd:"" help:"List who changed what, when and why, field by field."`
	Verify  verifyCommand  `cmd:"" help:"Replay the history, check its hash chain, and compare it with the live state and the KV bucket."`
	Rebuild rebuildCommand `cmd:"" help:"Write the KV bucket anew."`
}

type auditLog struct {
	Task   string `placeholder:"TASK" help:"Only this task, also if it has been deleted."`
	Actor  string `placeholder:"USER" help:"Only what this user did."`
	Type   string `placeholder:"TYPE" help:"Only this type, such as task.updated, or its first word."`
	Since  string `placeholder:"WHEN" help:"From this time in your zone, or this long ago."`
	Until  string `placeholder:"WHEN" help:"Up to this time. A date includes that day."`
	Runs   bool   `help:"Add what the scheduler did: each run's events."`
	Follow bool   `short:"f" help:"Keep printing events as they come, also after a restart of the server."`
	Format string `default:"text" enum:"text,jsonl,csv" help:"text, jsonl (as --json) or csv."`
	remote
}

func (*auditLog) Help() string {
	return help("Oldest first. Members and operators see the events about what is theirs.",
		"belfry audit log --task billing", "belfry audit log --actor ana@example.com --since 7d",
		"belfry audit log --since 2031-01-01 --until 2031-03-31 --format csv > q1.csv")
}

func (c *auditLog) Run(ctx context.Context, server *client.Client) error {
	since, _, sinceErr := window("--since", c.Since)
	_, until, err := window("--until", c.Until)
	if err = cmp.Or(sinceErr, err); err != nil {
		return err
	}
	filter := client.EventFilter{Task: c.Task, Actor: c.Actor, Type: c.Type, Since: since, Until: until, Runs: c.Runs}
	past, write, last := newPast(server), c.writer(), uint64(0)
	var count *progress
	if !c.Follow && !isTerminal(os.Stdout) {
		count = startProgress("Exporting events", 0, inItems)
		defer count.stop()
	}
	var writeErr error
	each := func(e api.Event) error {
		entry, err := past.explain(ctx, e)
		if err != nil {
			return err
		}
		if count != nil {
			count.add(1)
		}
		last, writeErr = e.Seq, write(entry)
		return writeErr
	}
	for e, err := range server.Events(ctx, filter) {
		if err == nil {
			err = each(e)
		}
		if err != nil {
			return err
		}
	}
	for c.Follow {
		filter.Since = cmp.Or(since, "1970-01-02") // with neither a start nor an event, the stream would begin now
		if err = past.server.FollowEvents(ctx, filter, last, each); err == nil || writeErr != nil {
			return err
		}
		if past.server, err = awaitServer(ctx, err, c.connect); err != nil {
			return err
		}
	}
	if last == 0 {
		note("No events match.")
	}
	return nil
}

func (c *auditLog) writer() func(entry) error {
	switch {
	case c.Format == "csv":
		out := csv.NewWriter(os.Stdout)
		out.UseCRLF = true
		// The mark makes Excel read UTF-8. An error shows again with the first row.
		fmt.Print("\uFEFFseq,time,type,object,owner,actor,via,reason,task_id,changes\r\n")
		return func(e entry) error { return out.WriteAll([][]string{csvRow(e)}) }
	case c.JSON || c.Format == "jsonl":
		out := jsonTo(os.Stdout)
		return func(e entry) error { return out.Encode(e) }
	}
	return func(e entry) error {
		printEntry(e)
		return nil
	}
}

func printEntry(e entry) {
	line := when(e.Time) + "  " + strings.TrimSpace(e.Type+" "+e.Object)
	if e.Actor != "" {
		line += "  by " + e.Actor
	}
	if e.Via != "" {
		line += " via " + e.Via
	}
	if e.Reason != "" {
		line += "  " + strconv.Quote(e.Reason)
	}
	say("%s", line)
	printChanges(say, e.Changes)
	if e.Note != "" {
		say("    %s", e.Note)
	}
	if run := e.Data.Run; run != nil {
		say("    run %s, due %s: %s", run.ID, dueOf(*run), outcome(*run))
	}
}

func csvRow(e entry) []string {
	var changes []string
	for _, c := range e.Changes {
		changes = append(changes, fmt.Sprintf("%s: %s -> %s", c.Field, cmp.Or(string(c.From), "(none)"), cmp.Or(string(c.To), "(none)")))
	}
	if run := e.Data.Run; run != nil {
		changes = append(changes, "run "+run.ID+": "+because(string(run.Status), run.Reason))
	}
	row := []string{strconv.FormatUint(e.Seq, 10), e.Time.UTC().Format(time.RFC3339Nano)}
	for _, text := range []string{
		e.Type, e.Object, e.Data.Owner, e.Actor, e.Via, e.Reason, e.TaskID, cmp.Or(strings.Join(changes, " | "), e.Note),
	} {
		row = append(row, asText(text))
	}
	return row
}

var (
	// notText matches what a spreadsheet would take for a formula, a number, a date or a truth value.
	notText = regexp.MustCompile(`^[\s\pZ]*[=+\-@＝＋－＠']|^[\d\s.,:/%+-]*\d(?:[eE][+-]?\d+)?[\s%]*$|^(?i:true|false)$`)
	// laterFormula matches what would start a cell where semicolons part the columns.
	laterFormula = regexp.MustCompile(`;([\s"]*[=+\-@])`)
)

// asText keeps a cell text in a spreadsheet, by the apostrophe that they all know.
func asText(text string) string {
	text = laterFormula.ReplaceAllString(clean(text), ";'$1")
	if notText.MatchString(text) {
		return "'" + text
	}
	return text
}
