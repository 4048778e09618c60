// Package kubespray runs the whole of a wired kubespray in the lab, from the first install to the reset.
// It needs the build tag kubespray.
package kubespray
