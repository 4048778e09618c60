package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"vipboot.kubevip/module/internal/kubevip"
	"vipboot.kubevip/module/internal/settings"
)

// Every kube-vip has one of these, even under another name and from a mirror that renames its image.
var features = []string{"cp_enable", "svc_enable", "--controlplane", "--services"}

func runsKubeVIP(container corev1.Container) bool {
	repo, _ := settings.SplitImage(container.Image)
	image, said := path.Base(repo), words(container)
	if image == PodName || image == PodName+"-iptables" {
		return true
	}
	for _, entry := range container.Env {
		said = append(said, entry.Name)
	}
	return slices.Contains(said, "manager") &&
		(strings.HasPrefix(image, PodName) || slices.ContainsFunc(said, func(word string) bool {
			name, _, _ := strings.Cut(word, "=")
			return slices.Contains(features, name)
		}))
}

// MayBeKubeVIP spares the other pods' files the time that decoding takes.
func MayBeKubeVIP(text []byte) bool {
	// The kubelet reads UTF-16 too.
	text = bytes.ReplaceAll(text, []byte{0}, nil)
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has(PodName) || slices.ContainsFunc(features, has)
}

func (m Manifest) namespace() string { return cmp.Or(m.Pod.Namespace, corev1.NamespaceDefault) }

// HasOurName reports whether the kubelet would take this for the Pod that this module writes.
func (m Manifest) HasOurName() bool {
	return m.Pod != nil && m.Pod.Name == PodName && m.Pod.Namespace == kubevip.Namespace
}

// IsKubeVIP goes by the content.
func (m Manifest) IsKubeVIP() bool {
	container := m.Container()
	return m.HasOurName() || (runsKubeVIP(container) && !slices.Equal(words(container), []string{DelayShutdown}))
}

// DelayShutdown is the command of the pod that waits for the handover, and that only borrows kube-vip's image.
const DelayShutdown = "delay-shutdown"

// IsAnotherPod reports whether this is a Pod, and not kube-vip.
func (m Manifest) IsAnotherPod() bool { return m.Pod != nil && !m.IsKubeVIP() }

// SaysItIsOurs goes by the built-in template's first line.
func (m Manifest) SaysItIsOurs() bool {
	return bytes.HasPrefix(m.Text, []byte("# Written by vipboot.kubevip."))
}

// LooksLikeKubesprays goes by the labels of its template,
// and by the credit on its first line for releases that had none.
func (m Manifest) LooksLikeKubesprays() bool {
	labelled := m.Pod.Labels["k8s-app"] == PodName && m.Pod.Labels["addonmanager.kubernetes.io/mode"] == "Reconcile"
	return m.HasOurName() && (labelled || bytes.HasPrefix(m.Text, []byte("# Inspired by https://github.com/kube-vip/")))
}

// IsAsKubesprayWroteIt is false for a Pod with a flag or a variable that kubespray's template has in no release.
func (m Manifest) IsAsKubesprayWroteIt() bool {
	container := m.Container()
	foreign := func(entry corev1.EnvVar) bool { return !slices.Contains(kubespraysEnv, entry.Name) }
	return m.LooksLikeKubesprays() && slices.Equal(words(container), []string{"manager"}) &&
		!slices.ContainsFunc(container.Env, foreign)
}

var kubespraysEnv = []string{
	"address", "bgp_as", "bgp_enable", "bgp_peeraddress", "bgp_peeras", "bgp_peerpass", "bgp_peers", "bgp_routerid",
	"bgp_sourceif",
	"bgp_sourceip", "cp_detect", "cp_enable", "cp_namespace", "dns_mode", "enable_node_labeling", "lb_enable",
	"lb_fwdmethod", "port",
	"prometheus_server", "svc_election", "svc_enable", "svc_leasename", "vip_arp", "vip_cidr", "vip_ddns",
	"vip_interface",
	"vip_leaderelection", "vip_leaseduration", "vip_leasename", "vip_nodename", "vip_renewdeadline", "vip_retryperiod",
	"vip_servicesinterface", "vip_subnet",
}

// DuplicateAdvice is for a second file. The kubelet ends the pod for a while when any file of its name goes.
const DuplicateAdvice = "Hand the VIP over to another node first, and then move that file out of the directory."

// File is a manifest in the kubelet's directory.
type File struct {
	Path string
	Manifest
}

// Choice sorts the directory's kube-vips out.
type Choice struct {
	// Path is the file to write, and Running what the kubelet runs. That has no Pod if there is none.
	Path    string
	Running File
	// Copies are further files for the same kube-vip. A write moves them to the backups.
	Copies []string
	// Competitors are those of them that someone else wrote, and that run too or in its place.
	Competitors []File
	// SameName are for another job, and bear the name of our Pod.
	SameName []File
}

// Choose finds the kube-vip for a job among files, which are in the order of their names.
// The job is empty without settings.
// With byName such a search takes only a Pod of our name, since one of another name may have stood beside ours.
func Choose(dest string, files []File, job Claim, byName bool) (Choice, error) {
	main, err := mainFile(dest, files, job, byName)
	choice := Choice{Path: cmp.Or(main.Path, dest)}
	claim, isOurs := main.Claim(), func(file File) bool { return file.SaysItIsOurs() || file.LooksLikeKubesprays() }
	for _, file := range files {
		other := file.Claim()
		sameName := main.Pod != nil && file.Pod.Name == main.Pod.Name && file.namespace() == main.namespace()
		sameVIPs := len(other.Addresses) > 0 &&
			!slices.ContainsFunc(other.Addresses, func(address string) bool { return !claim.Has(address) })
		switch {
		case file.Path == main.Path, sameName && (other.Overlaps(claim) || other.Overlaps(job)):
			// Of several files with one Pod name, the kubelet runs the last.
			// A stray copy is no reason to restart a kube-vip of ours.
			if file.Path <= main.Path || !isOurs(main) {
				choice.Running = file
			} else if !isOurs(file) {
				choice.Competitors = append(choice.Competitors, file)
			}
		case sameVIPs:
			choice.Competitors = append(choice.Competitors, file)
		default:
			if file.HasOurName() {
				choice.SameName = append(choice.SameName, file)
			}
			continue
		}
		if file.Path != main.Path {
			choice.Copies = append(choice.Copies, file.Path)
		}
	}
	return choice, err
}

func mainFile(dest string, files []File, job Claim, byName bool) (File, error) {
	hasVIP := func(file File) bool { return job.SharesAddress(file.Claim()) }
	at := slices.IndexFunc(files, func(file File) bool { return file.Path == dest })
	if at >= 0 && (len(files) == 1 || job.Overlaps(files[at].Claim()) || !slices.ContainsFunc(files, hasVIP)) {
		return files[at], nil
	}
	// A Pod that hides its settings may have any job.
	hides := func(c Claim) bool { return c.IsEmpty() && c.Opaque != "" }
	tests := []func(Claim) bool{job.SharesAddress, job.Overlaps, hides}
	if job.IsEmpty() {
		tests = []func(Claim) bool{
			func(c Claim) bool { return len(c.Addresses) > 0 }, func(c Claim) bool { return c.Services }, hides,
		}
	}
	for _, fits := range tests {
		fitting := slices.DeleteFunc(slices.Clone(files), func(file File) bool {
			claim := file.Claim()
			return !fits(claim) || (byName && !file.HasOurName() && (job.IsEmpty() || hides(claim)))
		})
		for _, other := range fitting[min(1, len(fitting)):] {
			if job.IsEmpty() && !other.Claim().Overlaps(fitting[0].Claim()) {
				return File{},
					settings.Refusal{fmt.Sprintf("%q and %q are two kube-vips with different jobs. "+
						"Say which is meant, with kube_vip_address or dest.",
						fitting[0].Path, other.Path)}
			}
		}
		if len(fitting) > 0 {
			return fitting[0], nil
		}
	}
	return File{}, nil
}
