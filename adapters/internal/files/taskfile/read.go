// Package taskfile reads and writes the YAML in which people keep their tasks.
// A task has the fields that it has in JSON, under one list named tasks.
package taskfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/domain/problem"
)

// Entry is one task of a file.
type Entry struct {
	Task api.Task
	// Err says why Task could not be read in full.
	Err error

	// lines holds the line of each field by its location, and the task's own under "".
	lines map[string]int
}

// Line is the line of the field that an error is about, or else the task's first.
func (e *Entry) Line(err error) int {
	location := ""
	if p, ok := errors.AsType[*problem.Error](err); ok {
		location = p.Location
	}
	for e.lines[location] == 0 && location != "" {
		location = location[:max(strings.LastIndexAny(location, ".["), 0)]
	}
	return e.lines[location]
}

// Read reads a file's text. An error means that its tasks could not be told apart.
func Read(text string) ([]Entry, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	entries, err := parse(text)
	if err == nil && allRead(entries) {
		return entries, nil // valid YAML means what it says
	}
	if pasted, pastedErr := parsePasted(text); pasted != nil || pastedErr != nil {
		return pasted, pastedErr
	}
	return entries, err
}

func parse(text string) ([]Entry, error) {
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	var entries []Entry
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		more, err := readDocument(document.Body)
		if err != nil {
			return nil, err
		}
		if entries == nil {
			entries = []Entry{}
		}
		entries = append(entries, more...)
	}
	if entries == nil {
		return nil, errors.New(`it is empty; for no tasks at all, write "tasks: []"`)
	}
	return entries, nil
}

func readDocument(body ast.Node) (entries []Entry, err error) {
	const shape = `the file holds "tasks:" and under it a list of tasks`
	c := converter{anchors: map[string][]*ast.AnchorNode{}}
	for _, node := range ast.Filter(ast.AnchorType, body) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		c.anchors[name] = append(c.anchors[name], anchor)
	}
	fields, err := c.fields(body)
	if err != nil {
		return nil, fmt.Errorf("line %d: %s", lineOf(body), shape)
	}
	var list *ast.SequenceNode
	for _, f := range fields {
		switch {
		case f.name == "tasks":
			list, _ = f.value.(*ast.SequenceNode)
		case !strings.HasPrefix(f.name, "x-"): // as in Compose files, a place for anchors
			return nil, fmt.Errorf("line %d: there is no field %q here; %s", f.line, f.name, shape)
		}
	}
	if list == nil {
		return nil, fmt.Errorf("line %d: %s", lineOf(body), shape)
	}
	entries = make([]Entry, len(list.Values))
	for i, node := range list.Values {
		e := &entries[i]
		c.out, c.steps, c.lines = nil, 0, map[string]int{"": lineOf(node)}
		e.lines, e.Err = c.lines, c.value(node, "")
		if e.Err == nil {
			e.Err = api.Decode(c.out, &e.Task)
		} else {
			e.Task.Name = c.nameOf(node)
		}
		e.Task = api.Task{Spec: e.Task.Spec, Owner: e.Task.Owner}
	}
	return entries, nil
}

// nameOf finds the name of a task that could not be read, for the message.
func (c *converter) nameOf(node ast.Node) string {
	fields, _ := c.fields(node)
	for _, f := range fields {
		if name, ok := f.value.(*ast.StringNode); ok && f.name == "name" {
			return name.Value
		}
	}
	return ""
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
