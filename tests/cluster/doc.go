// Package cluster tests the collection on real clusters, made by package lab.
// Its tests have the build tag cluster, and need root and kube-vip on PATH.
package cluster
