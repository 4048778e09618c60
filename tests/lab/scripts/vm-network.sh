#!/bin/bash
# The virtual machine's network: a VLAN over a bond. The lab's own kernel may have no VLANs, so the switch is in here too.
set -eu
# Never on the host itself, which would lose its network. Only vm.go boots a kernel with this word.
grep -qw kubevip_lab_guest /proc/cmdline || exit
: "${ADDRESS:?}" "${MAC:?}"

switch() { ip netns exec switch "$@"; }
ip netns add switch
ip link set eth0 netns switch
switch ip link add br0 up type bridge vlan_filtering 1 mcast_snooping 0
switch ip link set eth0 master br0 up
switch bridge vlan add vid 100 dev eth0 pvid untagged

ip link add bond0 address "$MAC" type bond mode active-backup miimon 100
for number in 0 1; do
	ip link add slave$number type veth peer name port$number netns switch
	ip link set slave$number master bond0
	switch ip link set port$number master br0 up
	switch bridge vlan add vid 100 dev port$number
done
ip link set bond0 up
ip link add link bond0 name bond0.100 up type vlan id 100
ip address add "$ADDRESS/24" dev bond0.100
ip route add default via 192.0.2.1
