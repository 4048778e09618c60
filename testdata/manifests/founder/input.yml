---
metrics_enabled: true
enable_node_labeling: true
