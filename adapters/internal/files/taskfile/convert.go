package taskfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/belfry/belfry/domain/problem"
	"github.com/belfry/belfry/domain/task"
)

// maxDepth also ends an alias that holds itself.
const maxDepth = 100

// takesText matches the fields in which 8080, 1.10 and true mean the text that was typed.
var takesText = regexp.MustCompile(`^(name|description|queue|labels\..*|` +
	`action\.\w+\.(name|shell|stdin|body|data|(args|jvm_args|argv)\[\d+]|(env|headers)\..*))$`)

// takesNumber matches the fields in which "3" can only mean the number.
var takesNumber = regexp.MustCompile(`^(retry\.max_attempts|action\.http\.success_below|` +
	`schedule\.(count|(only|except)\[\d+]\.(day|year)))$`)

// converter turns one task's YAML into JSON, so that api.Decode can refuse the
// same things in the same words as the server. Going by the syntax tree keeps
// each field's line and each number's spelling.
type converter struct {
	anchors      map[string][]*ast.AnchorNode
	out          []byte
	lines        map[string]int
	depth, steps int
}

type field struct {
	name  string
	key   *token.Token
	line  int
	value ast.Node
}

// enter resolves anchors and aliases, and bounds the work that they can cause.
// The caller lowers depth when it is done with the node.
func (c *converter) enter(node ast.Node) (ast.Node, error) {
	c.depth++
	for c.steps++; c.depth <= maxDepth && c.steps <= task.MaxSize && len(c.out) <= 2*task.MaxSize; c.steps++ {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.AliasNode:
			name := n.Value.GetToken().Value
			node = nil
			for _, anchor := range c.anchors[name] {
				if anchor.Start.Position.Offset < n.Start.Position.Offset {
					node = anchor
				}
			}
			if node == nil {
				return nil, fmt.Errorf("no anchor &%s comes before its alias; put text that starts with * in quotes", name)
			}
		default:
			return node, nil
		}
	}
	return nil, problem.New(problem.TooLarge, "the task is larger than 256 KiB, or nested more than %d deep", maxDepth)
}

// fields lists a mapping's fields, with those that << merges in.
func (c *converter) fields(node ast.Node) (fields []field, err error) {
	node, err = c.enter(node)
	defer func() { c.depth-- }()
	mapping, ok := node.(ast.MapNode)
	if err != nil {
		return nil, err
	} else if !ok {
		return nil, problem.New(problem.Invalid, "<< merges only mappings")
	}
	var merged []ast.Node
	for each := mapping.MapRange(); each.Next(); {
		list, several := each.Value().(*ast.SequenceNode)
		switch {
		case !each.Key().IsMergeKey():
			fields = append(fields, field{each.Key().GetToken().Value, each.Key().GetToken(), lineOf(each.Key()), each.Value()})
		case several:
			merged = append(merged, list.Values...)
		default:
			merged = append(merged, each.Value())
		}
	}
	for _, source := range merged {
		more, err := c.fields(source)
		if err != nil {
			return nil, err
		}
		for _, f := range more {
			if !slices.ContainsFunc(fields, func(own field) bool { return own.name == f.name }) {
				fields = append(fields, f)
			}
		}
	}
	return fields, nil
}

func (c *converter) value(node ast.Node, at string) error {
	node, err := c.enter(node)
	defer func() { c.depth-- }()
	if err != nil {
		return problem.Field(at, "%v", err)
	}
	if _, scalar := node.(ast.ScalarNode); scalar {
		if err := checkScalar(node, at); err != nil {
			return err
		}
	}
	switch n := node.(type) {
	case ast.MapNode:
		return c.object(node, at)
	case *ast.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Values {
			at := fmt.Sprintf("%s[%d]", at, i)
			c.lines[at] = lineOf(item)
			if err := c.value(item, at); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
		c.close(']')
	case *ast.TagNode:
		return problem.Field(at, "YAML tags such as %s are not read", n.Start.Value).Try("put text in quotes")
	case *ast.StringNode:
		// Bare text may be a number such as 1e3 that the parser does not know.
		if n.Token.Type == token.StringType || takesNumber.MatchString(at) && bareNumber.MatchString(n.Value) {
			c.scalar(n, at)
		} else {
			c.text(n.Value)
		}
	case *ast.LiteralNode:
		c.text(n.Value.Value)
	case *ast.NullNode:
		if takesText.MatchString(at) && strings.HasSuffix(at, "]") {
			return problem.Field(at, "this argument is null").Try("put it in quotes")
		}
		c.out = append(c.out, "null"...)
	default:
		c.scalar(node, at)
	}
	return nil
}

func (c *converter) scalar(node ast.Node, at string) {
	typed := node.GetToken().Value
	if node.Type() == ast.BoolType && !takesText.MatchString(at) {
		typed = strings.ToLower(typed)
	}
	if takesText.MatchString(at) || takesDuration.MatchString(at) || !json.Valid([]byte(typed)) {
		c.text(typed)
	} else {
		c.out = append(c.out, typed...)
	}
}

func (c *converter) object(node ast.Node, at string) error {
	fields, err := c.fields(node)
	if err != nil {
		return problem.Field(at, "%v", err)
	}
	if err := checkFields(fields, at); err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for _, f := range fields {
		at := below(at, f.name)
		c.lines[at] = f.line
		c.text(f.name)
		c.out = append(c.out, ':')
		if err := c.value(f.value, at); err != nil {
			return err
		}
		c.out = append(c.out, ',')
	}
	c.close('}')
	return nil
}

func below(at, name string) string { return strings.TrimPrefix(at+"."+name, ".") }

func (c *converter) text(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, text) // the parser gives only valid UTF-8
}

func (c *converter) close(bracket byte) {
	if last := len(c.out) - 1; c.out[last] == ',' {
		c.out = c.out[:last]
	}
	c.out = append(c.out, bracket)
}
