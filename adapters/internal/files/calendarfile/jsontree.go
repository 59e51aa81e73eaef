package calendarfile

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/belfry/belfry/domain/problem"
)

const maxDepth = 20

// node is a JSON value, in the file's order.
type node struct {
	// key is its name in the object that holds it, and text its value if that is no object, array or null.
	key, text string
	children  []*node
	line      int32
	kind      jsontext.Kind
	// isDate says that text is a date, keyIsDate that key is, and hasDates that its value has one anywhere.
	isDate, keyIsDate, hasDates bool
}

func (n *node) where() string { return "line " + strconv.Itoa(int(n.line)) }

func (n *node) isScalar() bool { return n.kind != '{' && n.kind != '[' }

func (n *node) child(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

type jsonParser struct {
	*jsontext.Decoder
	text            string
	counted, values int
	line            int32
}

// parseJSON reads one value, or several as JSON Lines has them.
func parseJSON(text string) (*node, error) {
	p := jsonParser{Decoder: jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), text: text, line: 1}
	root := &node{kind: '['}
	for {
		n, err := p.value()
		if errors.Is(err, io.EOF) {
			break
		} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			read := text[:min(int(syntax.ByteOffset), len(text))]
			return nil, problem.New(problem.Malformed, "the file is not valid JSON: it breaks at line %d, column %d",
				1+strings.Count(read, "\n"), len(read)-strings.LastIndexByte(read, '\n'))
		} else if err != nil {
			return nil, err
		}
		root.children, root.hasDates = append(root.children, n), root.hasDates || n.hasDates
	}
	if len(root.children) == 1 {
		return root.children[0], nil
	}
	return root, nil
}

func (p *jsonParser) value() (*node, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	p.values++
	if p.values > maxValues {
		return nil, tooMuch()
	}
	if p.StackDepth() > maxDepth {
		return nil, invalid("the JSON is nested more than %d deep", maxDepth)
	}
	p.line += int32(strings.Count(p.text[p.counted:p.InputOffset()], "\n"))
	p.counted = int(p.InputOffset())
	n := &node{kind: token.Kind(), line: p.line}
	if n.isScalar() {
		if n.kind != 'n' {
			n.text = strings.TrimSpace(token.String())
		}
		n.isDate = isPeriod(n.text)
		n.hasDates = n.isDate
		return n, nil
	}
	for p.PeekKind() != '}' && p.PeekKind() != ']' {
		key := ""
		if n.kind == '{' {
			if token, err = p.ReadToken(); err != nil {
				return nil, err
			}
			key = token.String()
		}
		child, err := p.value()
		if err != nil {
			return nil, err
		}
		child.key, child.keyIsDate = key, isPeriod(key)
		if child.hasDates && isMetadata(fold(key)) {
			continue
		}
		n.children, n.hasDates = append(n.children, child), n.hasDates || child.hasDates || child.keyIsDate
	}
	_, err = p.ReadToken()
	return n, err
}
