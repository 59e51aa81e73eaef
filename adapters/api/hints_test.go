package api_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/belfry/belfry/adapters/api"
	"github.com/belfry/belfry/adapters/internal/frontend/operation"
	"github.com/belfry/belfry/domain/problem"
)

// wire matches what only a caller of REST or NATS can act on.
var wire = regexp.MustCompile(`/v1\b|/docs\b| /run\b|\b(PUT|PATCH|DELETE) /|with (PUT|PATCH|POST)\b|belfry\.cmd|\bowner=|` +
	`If-Match|ETag|Idempotency-Key|Authorization: |Belfry-(Owner|Reason)|\b(as_of|dry_run|date_order)\b`)

func texts(t *testing.T, file string, visit func(n ast.Node) []ast.Expr) (found []string) {
	t.Helper()
	tree, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(tree) {
		for _, expr := range visit(node) {
			for part := range ast.Preorder(expr) {
				if literal, ok := part.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					found = append(found, text)
				}
			}
		}
	}
	return found
}

// wordsOfARefusal picks the message or the hint from a call that makes one.
func wordsOfARefusal(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		if field, ok := n.Lhs[0].(*ast.SelectorExpr); ok && field.Sel.Name == "Hint" {
			return n.Rhs
		}
	case *ast.CallExpr:
		switch name := types.ExprString(n.Fun); {
		case name == "problem.New", name == "problem.Field":
			return n.Args[1:]
		case name == "invalid", strings.HasSuffix(name, ".Try"):
			return n.Args
		}
	}
	return nil
}

func TestSharedRefusalsNameNoRouteOrHeader(t *testing.T) {
	t.Parallel()
	ownWords := []string{"rest", "natsapi", "compat", "belfry-bench", "testdata"} // each has one kind of caller
	checked := 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(ownWords, entry.Name()) {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, text := range texts(t, path, wordsOfARefusal) {
				checked++
				if wire.MatchString(text) {
					t.Errorf("%s: %q does not suit every interface; make it a problem.Step", path, text)
				}
			}
		}
		return err
	})
	if err != nil || checked < 300 {
		t.Fatalf("%d texts were checked: %v", checked, err)
	}
}

func TestEachStepSuitsEachInterface(t *testing.T) {
	t.Parallel()
	steps := texts(t, "../../domain/problem/step.go", func(n ast.Node) []ast.Expr {
		if constant, ok := n.(*ast.ValueSpec); ok {
			return constant.Values
		}
		return nil
	})
	if len(steps) == 0 {
		t.Fatal("no steps were found")
	}
	named := regexp.MustCompile(`[A-Z]+ /v1/\S+|belfry\.cmd\.[a-z.]+`)
	for _, step := range steps {
		hint := func(via string) string {
			return api.ProblemVia(via, problem.New(problem.Invalid, "no").Suggest(problem.Step(step), "{name}")).Hint
		}
		if hint(api.ViaREST) == step {
			t.Errorf("%q has no wording of its own for REST, so it need not be a step", step)
		}
		for _, text := range []string{step, hint(api.ViaCLI), hint(api.ViaConsole)} {
			if wire.MatchString(text) {
				t.Errorf("people are told %q", text)
			}
		}
		if text := hint(api.ViaConsole); strings.Contains(text, "--") || strings.Contains(text, "'belfry") {
			t.Errorf("the console says %q", text)
		}
		for _, target := range named.FindAllString(hint(api.ViaREST)+" "+hint(api.ViaNATS), -1) {
			route := strings.Replace(target, "/tasks/{name}", "/tasks/{task}", 1)
			serves := func(o operation.Operation) bool { return o.Route == route || "belfry.cmd."+o.Command == target }
			if !slices.ContainsFunc(operation.All, serves) {
				t.Errorf("%q names %s, which is no operation", step, target)
			}
		}
	}
}
