package network

import (
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"vipboot.kubevip/module/internal/process"
)

func tcpSockets() ([]*netlink.Socket, error) {
	sockets, err := netlink.SocketDiagTCP(unix.AF_INET)
	if err != nil {
		return nil, fmt.Errorf("cannot list the node's connections: %w", err)
	}
	more, _ := netlink.SocketDiagTCP(unix.AF_INET6) // The kernel may have no IPv6.
	return append(sockets, more...), nil
}

func ends(id netlink.SocketID) (local, remote netip.AddrPort) {
	source, _ := netip.AddrFromSlice(id.Source)
	destination, _ := netip.AddrFromSlice(id.Destination)
	return netip.AddrPortFrom(source.Unmap(), id.SourcePort),
		netip.AddrPortFrom(destination.Unmap(), id.DestinationPort)
}

// Connection is an established one. It has the client's Program if that is on this node, and else its Address.
type Connection struct {
	Server           netip.AddrPort
	Program, Address string
}

// Connections lists those that this node has to one of the servers, and those that it serves as one.
func Connections(servers []netip.AddrPort) (found []Connection, err error) {
	sockets, err := tcpSockets()
	sockets = slices.DeleteFunc(sockets, func(s *netlink.Socket) bool { return s.State != netlink.TCP_ESTABLISHED })
	programs := sync.OnceValue(programsBySocket)
	named := map[netip.AddrPort]bool{}
	add := func(connection Connection) {
		if !slices.Contains(found, connection) {
			found = append(found, connection)
		}
	}
	for _, socket := range sockets {
		if local, remote := ends(socket.ID); slices.Contains(servers, remote) && programs()[socket.INode] != "" {
			add(Connection{Server: remote, Program: programs()[socket.INode]})
			named[local] = true
		}
	}
	for _, socket := range sockets {
		if local, remote := ends(socket.ID); slices.Contains(servers, local) && !named[remote] {
			add(Connection{Server: local, Address: remote.Addr().String()})
		}
	}
	// What IPVS passes on by masquerading has no socket here.
	table, _ := os.ReadFile("/proc/net/ip_vs_conn")
	for client, server := range balancedConnections(string(table)) {
		if slices.Contains(servers, server) && !named[client] {
			add(Connection{Server: server, Address: client.Addr().String()})
		}
	}
	return found, err
}

func programsBySocket() map[uint32]string {
	programs := map[uint32]string{}
	for _, p := range process.Find(func(process.Process) bool { return true }) {
		inodes, _ := p.Sockets() // It may have ended.
		for _, inode := range inodes {
			programs[inode] = path.Base(p.Arguments[0])
		}
	}
	return programs
}

// ListeningPorts lists those on which this node would accept a connection to one of the addresses.
func ListeningPorts(addresses []string) (ports []string, err error) {
	sockets, err := tcpSockets()
	for _, socket := range sockets {
		local, _ := ends(socket.ID)
		if socket.State == netlink.TCP_LISTEN &&
			(local.Addr().IsUnspecified() || slices.Contains(addresses, local.Addr().String())) {
			ports = append(ports, fmt.Sprint(local.Port()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ports))), err
}
