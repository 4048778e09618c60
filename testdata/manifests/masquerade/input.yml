---
lb_enable: true
lb_fwdmethod: masquerade
loadbalancer_apiserver: {address: 127.0.0.100, port: 443}
