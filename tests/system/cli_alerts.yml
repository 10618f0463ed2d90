# For `promtool test rules`: every alert fires on the sick host, and none on the well one.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ramjet_up{instance="gone"}', values: 0x5}
      - {series: 'ramjet_heartbeat_age_seconds{instance="gone"}', values: 90x5}
      - {series: 'ramjet_up{instance="sick"}', values: 1x5}
      - {series: 'ramjet_heartbeat_age_seconds{instance="sick"}', values: 9x5}
      - {series: 'ramjet_agent_slow_cycles_total{instance="sick",agent="sender"}', values: 0+1x5}
      - {series: 'ramjet_ring_used_bytes{instance="sick"}', values: 60x5}
      - {series: 'ramjet_ring_capacity_bytes{instance="sick"}', values: 100x5}
      - {series: 'ramjet_ring_overruns_total{instance="sick"}', values: 0+1x5}
      - {series: 'ramjet_command_latency_seconds_count{instance="sick"}', values: 0+9x5}
      - {series: 'ramjet_command_latency_seconds_bucket{instance="sick",le="1"}', values: 0+8x5}
      - {series: 'ramjet_naks_sent_total{instance="sick"}', values: 0+1x5}
      - {series: 'ramjet_path_link_up{instance="sick",path="port0"}', values: 0x5}
      - {series: 'ramjet_host_huge_pages_free{instance="sick",page_bytes="2097152"}', values: 5x5}
      - {series: 'ramjet_host_huge_pages{instance="sick",page_bytes="2097152"}', values: 100x5}
      - {series: 'ramjet_huge_page_fallbacks_total{instance="sick"}', values: 0+1x5}
      - {series: 'ramjet_leg_down{instance="sick",leg="1"}', values: 0 0 0 0 0 1}
      - {series: 'ramjet_leg_down{instance="gone",leg="1"}', values: 1x5}
      - {series: 'ramjet_leg_down{instance="well",leg="1"}', values: 0x5}
      - {series: 'ramjet_destination_naks_total{instance="sick"}', values: 0+30x5}
      - {series: 'ramjet_destination_naks_total{instance="well"}', values: 900+1x5}
      - {series: 'ramjet_up{instance="well"}', values: 1x5}
      - {series: 'ramjet_heartbeat_age_seconds{instance="well"}', values: 0x5}
      - {series: 'ramjet_agent_slow_cycles_total{instance="well",agent="sender"}', values: 3x5}
      - {series: 'ramjet_ring_used_bytes{instance="well"}', values: 1x5}
      - {series: 'ramjet_ring_capacity_bytes{instance="well"}', values: 100x5}
      - {series: 'ramjet_ring_overruns_total{instance="well"}', values: 2x5}
      - {series: 'ramjet_command_latency_seconds_count{instance="well"}', values: 3+9x5}
      - {series: 'ramjet_command_latency_seconds_bucket{instance="well",le="1"}', values: 0+9x5}
      - {series: 'ramjet_naks_sent_total{instance="well"}', values: 7x5}
      - {series: 'ramjet_path_link_up{instance="well",path="kernel"}', values: 0x5}
      - {series: 'ramjet_host_huge_pages_free{instance="well",page_bytes="2097152"}', values: 0x5}
      - {series: 'ramjet_host_huge_pages{instance="well",page_bytes="2097152"}', values: 0x5}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{instance="gone"}', value: 1}
          - {labels: '{instance="sick"}', value: 11}
