// Package clusterapi reads what Cluster API's bootstrap data says of a machine. It does no I/O.
package clusterapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"vipboot.kubevip/module/internal/endpoint"
	"vipboot.kubevip/module/internal/english"
)

var (
	// CloudInitConfigs are kubeadm's for init and for join. cloud-init goes on to kubeadm after a command has failed.
	CloudInitConfigs = []string{"/run/kubeadm/kubeadm.yaml", "/run/kubeadm/kubeadm-join-config.yaml"}
	// Configs has Ignition's too, which is for either.
	Configs = append(slices.Clone(CloudInitConfigs), "/etc/kubeadm.yml")
	// Signs exist on every machine of Cluster API's, under cloud-init and under Ignition.
	Signs = []string{"/run/cluster-api", "/etc/kubeadm.sh"}
)

// Machine is what kubeadm is about to do there. What the files leave open is zero.
type Machine struct {
	Init                  bool
	NodeName, KubeVersion string
	APIServerPort         int
	// Endpoint is where it joins.
	Endpoint endpoint.Endpoint
}

type localEndpoint struct {
	LocalAPIEndpoint struct {
		BindPort int `yaml:"bindPort"`
	} `yaml:"localAPIEndpoint"`
}

type document struct {
	Kind              string
	KubernetesVersion string                `yaml:"kubernetesVersion"`
	NodeRegistration  struct{ Name string } `yaml:"nodeRegistration"`
	Init              localEndpoint         `yaml:",inline"`
	ControlPlane      *localEndpoint        `yaml:"controlPlane"`
	Discovery         struct {
		BootstrapToken struct {
			APIServerEndpoint string `yaml:"apiServerEndpoint"`
		} `yaml:"bootstrapToken"`
	}
}

const remedy = "; give --init on the machine that runs kubeadm init, and --init=false on any other"

// Read takes the Configs that exist, by their paths. No error quotes them, as they hold a token.
func Read(files map[string][]byte) (Machine, error) {
	var machine Machine
	var inits, joins []string
	for _, name := range Configs {
		documents, err := decode(files[name])
		if err != nil {
			return Machine{}, errors.New(name + " is no configuration of kubeadm's" + remedy)
		}
		for _, found := range documents {
			switch found.Kind {
			case "ClusterConfiguration":
				machine.KubeVersion = found.KubernetesVersion
			case "InitConfiguration":
				inits = append(inits, name)
				machine.Init, machine.NodeName = true, found.NodeRegistration.Name
				machine.APIServerPort = found.Init.LocalAPIEndpoint.BindPort
			case "JoinConfiguration":
				if found.ControlPlane == nil {
					return Machine{}, fmt.Errorf("by %s this machine joins as a worker; "+
						"give the command to the control plane alone", name)
				}
				joins = append(joins, name)
				machine.NodeName = found.NodeRegistration.Name
				machine.APIServerPort = found.ControlPlane.LocalAPIEndpoint.BindPort
				machine.Endpoint = endpoint.Parse(found.Discovery.BootstrapToken.APIServerEndpoint)
			}
		}
	}
	switch {
	case inits == nil && joins == nil:
		return Machine{}, errors.New("this is a machine of Cluster API's, but none of " + english.And(Configs) +
			" says whether it runs kubeadm init or joins" + remedy)
	case len(inits)+len(joins) > 1:
		return Machine{}, errors.New("whether this machine runs kubeadm init or joins is ambiguous, as there is a " +
			"configuration for one of those in each of " + english.And(slices.Concat(inits, joins)) + remedy)
	case strings.ContainsAny(machine.NodeName, "${"):
		return Machine{}, errors.New("the Node's name in kubeadm's configuration is still a variable; " +
			"put this command after the one that fills it in")
	}
	return machine, nil
}

func decode(text []byte) (documents []document, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next document
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, next)
	}
}
