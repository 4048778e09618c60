---
image_tag: v0.8.9
kube_version: v1.28.9
address: 2001:db8::100,127.0.0.100
