package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/shell"
)

var rewrite = flag.Bool("update", false, "write docs/flags.md anew")

// parses fails the test unless a line's belfry command is one that the parser takes. Nothing is run.
func parses(t *testing.T, line string) {
	t.Helper()
	_, line, _ = strings.Cut(line, "belfry ")
	for _, end := range []string{" > ", " < ", " | ", "  #"} {
		line, _, _ = strings.Cut(line, end)
	}
	words, err := shell.Fields(strings.TrimSuffix(line, ")"), func(string) string { return "value" })
	parser := newParser()
	if err == nil {
		_, err = parser.Parse(commandFirst(parser.Model.Node, words))
	}
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("monday.belfry", nil, 0o600); err != nil { // the parser wants restore's file to exist
		t.Fatal(err)
	}
	for _, command := range newParser().Model.Leaves(true) {
		examples := 0
		for line := range strings.SplitSeq(command.Detail, "\n") {
			if (strings.HasPrefix(line, "\t") || strings.HasPrefix(line, " ")) && strings.Contains(line, "belfry ") {
				examples++
				parses(t, line)
			}
		}
		if examples == 0 {
			t.Errorf("the help of %q has no example", command.Path())
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(manual), "\n") {
		if strings.HasPrefix(line, "$ ") && strings.Contains(line, "belfry ") {
			parses(t, line)
		}
	}
}

const flagsHeading = "# Flags of `belfry serve`\n\n" +
	"Each flag is also an environment variable, and the flag wins. A list is given with commas, or by repeating the flag.\n" +
	"A bad value stops start-up with the flag's name.\n\n" +
	"This page is generated: `go test ./adapters/cli -run FlagReference -update`.\n\n" +
	"| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n"

func TestFlagReferenceIsCurrent(t *testing.T) {
	const page = "../../docs/flags.md"
	code := func(values ...string) string {
		values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" })
		if len(values) == 0 {
			return ""
		}
		return "`" + strings.Join(values, "`, `") + "`"
	}
	want := flagsHeading
	for _, f := range childOf(newParser().Model.Node, "serve").Flags {
		if f.Hidden {
			continue
		}
		meaning := f.Help
		if f.Enum != "" {
			meaning += " Values: " + code(f.EnumSlice()...) + "."
		}
		want += fmt.Sprintf("| %s | %s | %s | %s |\n", code(strings.TrimSpace("--"+f.Name+" "+f.Tag.PlaceHolder)),
			code(f.Envs...), code(f.Default), strings.ReplaceAll(meaning, "|", `\|`))
	}
	if *rewrite {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(page); err != nil || string(got) != want {
		t.Errorf("docs/flags.md is out of date (%v); run this test with -update", err)
	}
}

func TestOnlyConnectionFlagsComeFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"schedule", "apply", "logs"} {
		flags := slices.DeleteFunc(slices.Clone(childOf(newParser().Model.Node, name).Flags), func(f *kong.Flag) bool { return len(f.Envs) == 0 })
		var got []string
		for _, f := range flags {
			got = append(got, f.Envs...)
		}
		if want := []string{"BELFRY_URL", "BELFRY_TOKEN", "BELFRY_DATA_DIR", "BELFRY_CA_CERT"}; !slices.Equal(got, want) {
			t.Errorf("%s reads %v, want %v", name, got, want)
		}
	}
}
