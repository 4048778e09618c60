// Package templates embeds the texts that the module renders.
package templates

import _ "embed"

// Pod is kube-vip's static pod.
//
//go:embed pod.yml.tmpl
var Pod string

// RBAC is the rights of one node's own identity.
//
//go:embed rbac.yml.tmpl
var RBAC string
