// Package vm tests what needs Debian's own kernel, on a control plane under qemu. Run it with make test-vm.
package vm
