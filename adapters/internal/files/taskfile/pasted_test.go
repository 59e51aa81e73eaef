package taskfile_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/internal/files/taskfile"
)

func TestAPastedFileGivesTheSameTask(t *testing.T) {
	const script = "if true; then\n\techo a:\u00a0b\n\nkey:\u00a0c\n  fi\n"
	write := func(indent, space string) string {
		text := "tasks:\n>-_name:_a\n>>action:\n>>>command:\n>>>>shell:_|\n"
		for line := range strings.Lines(script) {
			text += ">>>>>" + line
		}
		text += ">>description:_x\u00a0y\n"
		return strings.NewReplacer(">", indent, "_", space).Replace(text)
	}
	clean, err := taskfile.Read(write("  ", " "))
	if err != nil || clean[0].Err != nil || clean[0].Task.Action.Command.Shell != script {
		t.Fatalf("got %+v, %v", clean, err)
	}
	for name, text := range map[string]string{
		"fence":           "\n```yaml\n" + write("  ", " ") + "```\n",
		"one tab":         strings.Replace(write("  ", " "), "  - ", "\t- ", 1),
		"tabs of eight":   strings.ReplaceAll(write("  ", " "), "\n        ", "\n\t"),
		"tabs":            write("\t", " "),
		"no-break spaces": write("\u00a0 ", "\u00a0"),
	} {
		entries, err := taskfile.Read(text)
		if err != nil || entries[0].Err != nil || !reflect.DeepEqual(entries[0].Task, clean[0].Task) {
			t.Errorf("%s: got %+v, %v", name, entries, err)
		}
	}
}

func TestAPastedFileKeepsItsLineNumbers(t *testing.T) {
	entries, err := taskfile.Read("```\ntasks:\n\t- name: a\n\t\ttimeout: 30\n```")
	if err != nil || entries[0].Line(entries[0].Err) != 4 {
		t.Errorf("got %+v, %v", entries, err)
	}
}

func TestTabsThatCouldMeanTwoThingsAreRefused(t *testing.T) {
	// The tab puts timeout in the task if it is four wide, and among the labels if it is eight.
	_, err := taskfile.Read("tasks:\n  - name: a\n    labels:\n        team: x\n\ttimeout: 5s\n")
	if err == nil || !strings.Contains(err.Error(), "spaces, not tabs") {
		t.Errorf("got %v", err)
	}
}
