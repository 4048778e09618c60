//go:build ruleguard

// Package gorules has the project's own rules for golangci-lint.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

// An if may declare the one result that it tests. Any other statement in a condition is overlooked by its readers.
func statementInCondition(m dsl.Matcher) {
	m.Match(`$*_ = $*_`, `$*_ := $_, $_, $*_`, `$_ += $_`, `$_ -= $_`, `$_++`, `$_--`).
		Where(m["$$"].Node.Parent().Is("IfStmt")).
		Report("put this statement before the if")
	m.Match(`$*_ = $*_`, `$*_ := $*_`, `$_ += $_`, `$_ -= $_`, `$_++`, `$_--`).
		Where(m["$$"].Node.Parent().Is("SwitchStmt")).
		Report("put this statement before the switch")
}
