package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"vipboot.kubevip/module/internal/clusterapi"
	"vipboot.kubevip/module/internal/english"
	"vipboot.kubevip/module/internal/manifest"
	"vipboot.kubevip/module/internal/node"
	"vipboot.kubevip/module/internal/operation"
	"vipboot.kubevip/module/internal/settings"
)

func (f *flags) isBeforeKubeadm() bool {
	return node.Node{Root: f.root}.KindOf(node.KubeletConfig) == node.Missing
}

// askMachine fills in what neither the flags nor the variables say, from kubeadm and from Cluster API's files.
func (f *flags) askMachine(ctx context.Context, request *operation.Request, tell func(string)) error {
	host, given := node.Node{Root: f.root}, settings.Parse(request.Input)
	isStated := given.Given("init_node") || given.Given("control_plane_hosts") || given.Given("first_control_plane")
	found, err := host.Machine()
	switch {
	case isStated || !f.isBeforeKubeadm():
	case err != nil:
		return err
	case found == nil:
		tell("There is no --init, and no bootstrap data of Cluster API, so this node is set up to join.")
	}
	machine := cmp.Or(found, &clusterapi.Machine{})
	// It is the binary that writes super-admin.conf, or does not.
	version := cmp.Or(host.KubeadmVersion(ctx), machine.KubeVersion)
	if found != nil && machine.Init && version == "" && !given.Given("kube_version") {
		return errors.New("neither kubeadm nor its configuration tells the version of Kubernetes; give --kube-version")
	}
	for option, value := range map[string]any{
		"init_node": machine.Init, "node_name": machine.NodeName, "kube_version": version,
		"apiserver_port": machine.APIServerPort, "drain_handover": found != nil,
	} {
		if value != "" && value != 0 && value != false {
			request.Fallbacks[option] = fmt.Sprint(value)
		}
	}
	if found == nil && !f.isBeforeKubeadm() {
		recallMachine(host, request.Fallbacks)
	}
	request.Joins = &operation.Join{Endpoint: machine.Endpoint, Unattended: found != nil}
	return nil
}

// recallMachine is for after a reboot, which has emptied /run.
func recallMachine(host node.Node, fallbacks map[string]any) {
	record, _ := host.Record(func(settings.Record) manifest.Manifest { return manifest.Manifest{} })
	if record == nil || !settings.Parse(settings.Input{Values: record.Options}).DrainHandover {
		return
	}
	for _, option := range []string{"node_name", "apiserver_port", "drain_handover"} {
		if value, stored := record.Options[option]; stored {
			fallbacks[option] = value
		}
	}
}

// gateKubeadm keeps a machine of Cluster API's from joining without kube-vip. It would count as a healthy one, and so
// in the end every machine that has kube-vip would be replaced.
func (f *flags) gateKubeadm(err error) error {
	host := node.Node{Root: f.root}
	if found, _ := host.Machine(); f.check || found == nil || !f.isBeforeKubeadm() {
		return err
	} else if err == nil {
		return host.ReleaseKubeadm()
	}
	if moved := host.HoldKubeadmBack(); moved != nil {
		return fmt.Errorf("%w\nSo that kubeadm does not go on without kube-vip, its configuration is now %s. "+
			"An apply that succeeds puts it back", err, english.And(moved))
	}
	return err
}
