// Package templates embeds the texts that the module renders.
package templates

import "embed"

// Pod is kube-vip's static pod.
//
//go:embed pod.yml.tmpl
var Pod string

// RBAC is the rights of one node's own identity.
//
//go:embed rbac.yml.tmpl
var RBAC string

// HandoverPod is the static pod that holds the kubelet's graceful shutdown up for a handover.
//
//go:embed handover-pod.yml.tmpl
var HandoverPod string

// Systemd has the units and drop-ins, which are the same on every node.
//
//go:embed systemd
var Systemd embed.FS
