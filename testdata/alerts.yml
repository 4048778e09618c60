---
# For promtool test rules. On cp1 everything is wrong. "only" is a sound cluster of one, with a peer that is down.
rule_files: [../roles/kube_vip/files/kubevip-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kubevip_vip_answers{node="cp1"}', values: 0+0x70}
      - {series: 'kubevip_vip_answers{node="only"}', values: 1+0x70}
      - {series: 'kubevip_able_successors{node="cp1"}', values: 0+0x70}
      - {series: 'kubevip_able_successors{node="only"}', values: 0+0x70}
      - {series: 'kubevip_control_planes{node="cp1"}', values: 3+0x70}
      - {series: 'kubevip_control_planes{node="only"}', values: 1+0x70}
      - {series: 'kubevip_may_take_lease{node="cp1"}', values: 0+0x70}
      - {series: 'kubevip_may_take_lease{node="only"}', values: 1+0x70}
      - {series: 'kubevip_certificate_expiry_timestamp_seconds{node="cp1"}', values: 2500000+0x70}
      - {series: 'kubevip_certificate_expiry_timestamp_seconds{node="only"}', values: 2700000+0x70}
      - {series: 'kubevip_vip_works{node="only"}', values: 1+0x70}
      - {series: 'kubevip_drift{node="cp1"}', values: 1+0x70}
      - {series: 'kubevip_drift{node="only"}', values: 0+0x70}
      - {series: 'kubevip_examined{node="cp1"}', values: 1+0x70}
      - {series: 'kubevip_examined{node="only"}', values: 1+0x70}
      - {series: 'kubevip_examined_timestamp_seconds{node="cp1"}', values: 0+0x70}
      - {series: 'kubevip_examined_timestamp_seconds{node="only"}', values: 0+60x70}
      - {series: 'kubevip_bgp_session_up{node="cp1",peer="a"}', values: 0+0x70}
      - {series: 'kubevip_bgp_session_up{node="only",peer="a"}', values: 0+0x70}
      - {series: 'kubevip_bgp_session_up{node="only",peer="b"}', values: 1+0x70}
      - {series: 'kubevip_problems{node="cp1"}', values: 2+0x70}
      - {series: 'kubevip_problems{node="only"}', values: 0+0x70}
      # cp2 has a certificate that clients reject. On cp3 the timer will renew in time, and there is no successor.
      - {series: 'kubevip_vip_works{node="cp2"}', values: 0+0x70}
      - {series: 'kubevip_vip_works{node="cp3"}', values: 0+0x70}
      - {series: 'kubevip_able_successors{node="cp3"}', values: 0+0x70}
      - {series: 'kubevip_control_planes{node="cp3"}', values: 3+0x70}
      - {series: 'kubevip_certificate_expiry_timestamp_seconds{node="cp3"}', values: 2500000+0x70}
      - {series: 'kubevip_certificate_renewal_timestamp_seconds{node="cp3"}', values: 1000000+0x70}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="KubeVIPDoesNotAnswer",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPHasNoSuccessor",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPHasNoSuccessor",node="cp3"}', value: 1}
          - {labels: '{alertname="KubeVIPDoesNotWork",node="cp2"}', value: 1}
          - {labels: '{alertname="KubeVIPHasProblems",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPMetricsAreMissing"}', value: 1}
          - {labels: '{alertname="KubeVIPIsDenied",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPCertificateEnds",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPHasNoBGPSession",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPDrifts",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPIsUnknown",node="cp1"}', value: 1}
          - {labels: '{alertname="KubeVIPIsNotWatched",node="cp1"}', value: 1}
    alert_rule_test:
      - {alertname: KubeVIPHasNoSuccessor, eval_time: 5m}
      - alertname: KubeVIPHasNoSuccessor
        eval_time: 65m
        exp_alerts:
          - exp_labels: {node: cp1, severity: warning}
            exp_annotations: {summary: "As cp1 sees it, no node could take the VIP over. Repair a follower."}
          - exp_labels: {node: cp3, severity: warning}
            exp_annotations: {summary: "As cp3 sees it, no node could take the VIP over. Repair a follower."}
  - name: no node reports
    interval: 1m
    input_series: [{series: up, values: 1+0x70}]
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="KubeVIPMetricsAreMissing"}', value: 1}]
  - name: every node reports
    interval: 1m
    input_series:
      - {series: 'kubevip_examined{node="cp1"}', values: 1+0x70}
      - {series: 'kubevip_control_planes{node="cp1"}', values: 1+0x70}
    alert_rule_test: [{alertname: KubeVIPMetricsAreMissing, eval_time: 20m}]
  # Each of three pauses of etcd restarts a holder. A drill and a rollout count as nothing.
  - interval: 1m
    input_series:
      - {series: 'kubevip_unplanned_restarts{cluster="pauses",node="cp1"}', values: 0x9 1x19 2x30}
      - {series: 'kubevip_unplanned_restarts{cluster="pauses",node="cp2"}', values: 0x19 1x40}
      - {series: 'kubevip_elections_total{cluster="cut",node="cp1"}', values: 7x9 8x9 9x9 10x30}
      - {series: 'kubevip_control_planes{cluster="cut",node="cp1"}', values: 3x60}
      - {series: 'kubevip_unplanned_restarts{cluster="drill",node="cp1"}', values: 0x60}
      - {series: 'kubevip_elections_total{cluster="drill",node="cp1"}', values: 7x60}
      - {series: 'kubevip_control_planes{cluster="drill",node="cp1"}', values: 3x60}
      - {series: 'kubevip_elections_total{cluster="single",node="cp1"}', values: 7x9 8x9 9x9 10x30}
      - {series: 'kubevip_control_planes{cluster="single",node="cp1"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="KubeVIPFlaps"}', eval_time: 25m, exp_samples: []}
      - expr: count by (cluster) (ALERTS{alertname="KubeVIPFlaps", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{cluster="pauses"}', value: 1}
          - {labels: '{cluster="cut"}', value: 1}
