package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"strings"
	"sync"
)

var (
	optionDocs = sync.OnceValue(func() map[string]string {
		return fieldComments("module/internal/settings/options.go")
	})
	resultDocs = sync.OnceValue(func() map[string]string { return fieldComments("module/internal/ansible/result.go") })
)

// fieldComments gives the comment of each struct field in a source file, by the field's name.
func fieldComments(path string) map[string]string {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		log.Fatal(err)
	}
	comments := map[string]string{}
	for node := range ast.Preorder(file) {
		if field, isField := node.(*ast.Field); isField && field.Doc != nil {
			comments[field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
		}
	}
	return comments
}
