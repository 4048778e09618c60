// Package bench times an unchanged run over real ssh. Its test needs the build tag bench.
package bench
