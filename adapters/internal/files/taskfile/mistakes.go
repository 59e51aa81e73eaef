package taskfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/belfry/belfry/adapters/internal/files/textfile"
	"github.com/belfry/belfry/domain/problem"
)

// oddSpace finds a space from a web page where YAML needs a plain one: in the indent, or after a dash or a field's name.
var oddSpace = regexp.MustCompile(`^[ -]*(\w+:)?[\x{A0}\x{3000}]`)

const oddSpaceAdvice = "it has a no-break or wide space; type it again as a plain one"

// slips are the usual reasons why the parser stops at a line, whose own words name its state and not the cause.
var slips = []struct {
	line *regexp.Regexp
	// message is a part of the parser's, or empty for any.
	message, advice string
}{
	{regexp.MustCompile(`^ *\t`), "", "indent with spaces, not tabs"},
	{oddSpace, "", oddSpaceAdvice},
	{regexp.MustCompile("^```"), "", "remove the ``` lines of Markdown around it"},
	{regexp.MustCompile(`\bcron:\s+[*@]`), "", "put a cron line that starts with * or @ in quotes"},
	{regexp.MustCompile(`\\`), "escape", "between double quotes \\ starts an escape; use single quotes"},
	{regexp.MustCompile(`["']`), "could not find end character", "a quote that opens here is never closed"},
	{regexp.MustCompile(`[{\[][^"']*\$\{`), "must be specified", "between { } or [ ], put text that holds ${...} in quotes"},
	{regexp.MustCompile(`^[\s-]*\w+:[^\s]`), "non-map value", "put a space after the colon"},
	{regexp.MustCompile(`^[\s-]*\w+:\s.*:(\s|$)`), "mapping value is not allowed", `put text that holds ": " in quotes`},
	{regexp.MustCompile(``), "mapping value is not allowed", "the next line is indented further than this one; line up the fields"},
	{regexp.MustCompile(`^[\s-]*\w+:\s+[\["'{]`), "value is not allowed", "put the whole text in quotes"},
	{regexp.MustCompile(``), "value is not allowed", "its indent does not line up with the fields above"},
}

func syntaxError(text string, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return fmt.Errorf("this is not valid YAML: %w", err)
	}
	number, cause := syntax.GetToken().Position.Line, syntax.GetMessage()
	lines := strings.Split(text, "\n")
	for _, slip := range slips {
		if number >= 1 && number <= len(lines) && slip.line.MatchString(lines[number-1]) && strings.Contains(cause, slip.message) {
			cause = slip.advice
			break
		}
	}
	return fmt.Errorf("line %d: this is not valid YAML: %s", number, cause)
}

var (
	takesDuration = regexp.MustCompile(`^(timeout|jitter|catch_up_window|retry\.(max_)?backoff|schedule\.(every|after_finish))$`)
	bareNumber    = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// checkScalar finds the mistakes that the server would word badly, or could not see.
func checkScalar(node ast.Node, at string) error {
	if literal, ok := node.(*ast.LiteralNode); ok {
		node = literal.Value
	}
	typed := node.GetToken()
	switch {
	case at != "description" && damaged(typed):
		return errDamaged(at)
	case typed.Type == token.StringType && !takesText.MatchString(at) && oddSpace.MatchString(typed.Value):
		return problem.Field(at, oddSpaceAdvice)
	case takesDuration.MatchString(at) && bareNumber.MatchString(typed.Value) && typed.Value != "0":
		return problem.Field(at, "%s needs a unit, as in %[1]ss", typed.Value).Try("the units are s, m, h and d")
	case at == "schedule.cron" && strings.ContainsAny(typed.Value, "“”‘’"):
		return problem.Field(at, "its quotes are curly, so YAML takes them for text").Try(`type them again as "`)
	}
	return nil
}

// damaged looks at a token as it was typed, since the escape \uFFFD is meant.
func damaged(t *token.Token) bool { return textfile.Damaged(t.Value) && textfile.Damaged(t.Origin) }

func errDamaged(at string) error {
	return problem.Field(at, "it has a byte that is not UTF-8").Try("save the file as UTF-8")
}

// checkFields finds bare text between braces that a comma has cut in two, which YAML reads as a field with no value.
func checkFields(fields []field, at string) error {
	for i, f := range fields {
		if damaged(f.key) {
			return errDamaged(at)
		}
		if i == 0 || hasColon(f.key) || !hasColon(fields[i-1].key) || !isBare(fields[i-1].value) {
			continue
		}
		what := "text"
		if fields[i-1].name == "cron" {
			what = "a cron line"
		}
		return problem.Field(below(at, fields[i-1].name), "between { } a comma ends the value").
			Try("put %s that has a comma in quotes", what)
	}
	return nil
}

func hasColon(key *token.Token) bool { return key.NextType() == token.MappingValueType }

func isBare(node ast.Node) bool {
	_, scalar := node.(ast.ScalarNode)
	quoted := node.GetToken().Type == token.DoubleQuoteType || node.GetToken().Type == token.SingleQuoteType
	return scalar && !quoted
}
