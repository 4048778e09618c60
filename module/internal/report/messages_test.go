package report

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// go vet does not follow a Format, so this counts the blanks and the values.
func TestEveryMessageIsUsedWithItsValues(t *testing.T) {
	names, _ := filepath.Glob("../*/*.go")
	blanks, used := map[string]int{}, map[string]bool{}
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Base(name) == "messages.go" {
			countBlanks(file, blanks, used)
		} else if !strings.HasSuffix(name, "_test.go") {
			files = append(files, file)
		}
	}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			used[messageName(node)] = true
			call, isCall := node.(*ast.CallExpr)
			if !isCall {
				continue
			}
			if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod && method.Sel.Name == "With" {
				if want, known := blanks[messageName(method.X)]; known && want != len(call.Args) {
					t.Errorf("%s has %d blanks, and gets %d values", messageName(method.X), want, len(call.Args))
				}
			}
		}
	}
	for name := range blanks {
		if !used[name] {
			t.Errorf("%s is never used", name)
		}
	}
}

func countBlanks(file *ast.File, blanks map[string]int, used map[string]bool) {
	verb := regexp.MustCompile(`%[.\d]*[a-z]`)
	for node := range ast.Preorder(file) {
		constant, isConstant := node.(*ast.ValueSpec)
		if !isConstant {
			continue
		}
		count := 0
		for part := range ast.Preorder(constant.Values[0]) {
			if literal, isLiteral := part.(*ast.BasicLit); isLiteral {
				count += len(verb.FindAllString(literal.Value, -1))
			}
			count += blanks[messageName(part)]
			used[messageName(part)] = true
		}
		blanks[constant.Names[0].Name] = count
	}
}

func messageName(node ast.Node) string {
	switch typed := node.(type) {
	case *ast.SelectorExpr:
		return typed.Sel.Name
	case *ast.Ident:
		return typed.Name
	}
	return ""
}
