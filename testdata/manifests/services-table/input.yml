---
address:
arp_enabled: false
controlplane_enabled: false
table_enabled: true
services_enabled: true
enable_services_election: true
admin_conf: mine.conf
