// Package fact is what one node can see of kube-vip. Each fact is present, absent, or unknown.
package fact

import (
	"cmp"
	"fmt"
)

type state uint8

const (
	unknown state = iota
	absent
	present
)

// Fact is present with a value, or else absent or unknown with a reason. The zero Fact is unknown.
type Fact[T any] struct {
	state  state
	value  T
	reason string
}

// Present is a fact that was seen.
func Present[T any](value T) Fact[T] { return Fact[T]{state: present, value: value} }

// Absent is a fact that was seen not to be.
func Absent[T any](reason string) Fact[T] { return Fact[T]{state: absent, reason: reason} }

// Unknown is a fact that could not be seen. The reason is a text or an error.
func Unknown[T any](reason any) Fact[T] { return Fact[T]{reason: fmt.Sprint(reason)} }

// Get gives the value, and whether it is present.
func (f Fact[T]) Get() (T, bool) { return f.value, f.state == present }

// Value is zero unless the fact is present.
func (f Fact[T]) Value() T { return f.value }

// IsPresent is false for an unknown fact.
func (f Fact[T]) IsPresent() bool { return f.state == present }

// IsAbsent is false for an unknown fact.
func (f Fact[T]) IsAbsent() bool { return f.state == absent }

// IsUnknown reports whether there is no evidence either way.
func (f Fact[T]) IsUnknown() bool { return f.state == unknown }

// Why gives the reason of a fact that is not present.
func (f Fact[T]) Why() string { return cmp.Or(f.reason, "it was not seen") }

// Flag leaves the value out.
func (f Fact[T]) Flag() Flag { return Flag{state: f.state, reason: f.reason} }

// Flag is a fact without a value.
type Flag = Fact[struct{}]

// Yes is a flag that is present.
func Yes() Flag { return Present(struct{}{}) }

// No is a flag that is absent.
func No(reason string) Flag { return Absent[struct{}](reason) }

// Maybe is a flag that is unknown.
func Maybe(reason any) Flag { return Unknown[struct{}](reason) }
