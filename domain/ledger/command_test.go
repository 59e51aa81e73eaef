package ledger

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// A command that is not registered works on one node, and fails on a cluster.
func TestEveryCommandIsRegistered(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	target, found := regexp.MustCompile(`(?m)^func \((?:\w+ )?\*(\w+)\) Target\(\)`), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range target.FindAllStringSubmatch(string(source), -1) {
			found++
			if c, err := NewCommand(match[1]); err != nil || CommandName(c) != match[1] {
				t.Errorf("%s in %s is not registered", match[1], file)
			}
		}
	}
	if found != len(commandTypes) {
		t.Errorf("the source has %d commands, and %d are registered", found, len(commandTypes))
	}
}
