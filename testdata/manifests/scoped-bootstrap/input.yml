---
credentials: scoped
kube_version: 1.34.3
