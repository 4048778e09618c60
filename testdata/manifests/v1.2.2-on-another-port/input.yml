---
version: 1.2.2
apiserver_port: 8443
control_plane_hosts: [cp2, cp1]
