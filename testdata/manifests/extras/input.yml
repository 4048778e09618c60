---
health_check_port: 9989
close_metrics_port: true
extra_env: {vip_arpRate: 1500, lb_class_name: ""}
extra_args: [--log=-4]
resources: {requests: {cpu: 25m, memory: 32Mi}, limits: {memory: 128Mi}}
