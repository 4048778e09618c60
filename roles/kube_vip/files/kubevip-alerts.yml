---
# Prometheus rules for the metrics of kubevip_manifest status --metrics. Each node reports by itself.
groups:
  - name: kube-vip
    rules:
      - alert: KubeVIPDoesNotAnswer
        expr: kubevip_vip_answers == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The API does not answer {{ $labels.node }} on the VIP. Run vipboot.kubevip.status.
      - alert: KubeVIPDoesNotWork
        # The lack of a successor is no outage, and has an alert of its own.
        expr: kubevip_vip_works == 0 unless (kubevip_able_successors == 0 and kubevip_control_planes > 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: As {{ $labels.node }} sees it, clients cannot rely on the VIP. Run vipboot.kubevip.status.
      - alert: KubeVIPFlaps
        # On a single control plane every new Pod needs an election.
        expr: >-
          sum by (cluster) (kubevip_unplanned_restarts) >= 3
          or max by (cluster) (increase(kubevip_elections_total[1h]) and kubevip_control_planes > 1) >= 3
        labels: {severity: warning}
        annotations:
          summary: kube-vip keeps losing its lease or restarting. Run vipboot.kubevip.status, which gives the causes.
      - alert: KubeVIPHasProblems
        expr: kubevip_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: kube-vip on {{ $labels.node }} has a problem. Run vipboot.kubevip.status, which gives its remedy.
      - alert: KubeVIPHasNoSuccessor
        expr: kubevip_able_successors == 0 and kubevip_control_planes > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: As {{ $labels.node }} sees it, no node could take the VIP over. Repair a follower.
      - alert: KubeVIPIsDenied
        expr: kubevip_may_take_lease == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: kube-vip on {{ $labels.node }} may not take its lease. Renew its kubeconfig, or run the role.
      - alert: KubeVIPCertificateEnds
        expr: kubevip_certificate_expiry_timestamp_seconds - time() < 30 * 86400 unless kubevip_certificate_renewal_timestamp_seconds
        labels: {severity: warning}
        annotations:
          summary: The certificate of kube-vip on {{ $labels.node }} ends within 30 days. Run kubevip_manifest renew there.
      - alert: KubeVIPHasNoBGPSession
        expr: max without (peer) (kubevip_bgp_session_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: kube-vip on {{ $labels.node }} has no BGP session. Check its peers.
      - alert: KubeVIPDrifts
        expr: kubevip_drift == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: kube-vip on {{ $labels.node }} differs from its settings, or uses an old certificate. Run the role.
      - alert: KubeVIPIsUnknown
        expr: kubevip_examined == 1 unless kubevip_vip_works
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: On {{ $labels.node }} it stays unknown whether the VIP works, as when an API server hangs. Run vipboot.kubevip.status.
      - alert: KubeVIPIsNotWatched
        expr: kubevip_examined == 0 or time() - kubevip_examined_timestamp_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: There is no recent status of {{ $labels.node }}. Read journalctl -u kubevip-metrics there.
      - alert: KubeVIPMetricsAreMissing
        expr: >-
          absent(kubevip_examined)
          or count by (cluster) (kubevip_examined) < max by (cluster) (kubevip_control_planes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A control plane gives no metrics of kube-vip. Check that node_exporter reads kube_vip_textfile_dir.
