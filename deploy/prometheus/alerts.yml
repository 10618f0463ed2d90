# Prometheus alert rules for the metrics of `ramjet exporter`. List this file under rule_files.
groups:
  - name: ramjet
    rules:
      - alert: RamjetDown
        expr: ramjet_up == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: No driver is running, or the exporter cannot read its directory
          cure: Run `ramjet status` and `ramjet errors`, and read the driver's log.

      - alert: RamjetAgentStalled
        expr: ramjet_heartbeat_age_seconds > 2.5 and ramjet_up == 1
        labels: {severity: critical}
        annotations:
          summary: The conductor's heartbeat has stopped
          cure: See whether the driver is stopped, or starved of its core.

      - alert: RamjetAgentPaused
        expr: increase(ramjet_agent_slow_cycles_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A duty cycle of the {{ $labels.agent }} took longer than its threshold
          cure: Run `ramjet doctor` to check the isolation of its core.

      - alert: RamjetRingFilling
        expr: ramjet_ring_used_bytes / ramjet_ring_capacity_bytes > 0.5 and ramjet_up == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: The command ring is more than half full
          cure: Find the client that floods it, or that has stopped reading its events.

      - alert: RamjetRingOverrun
        expr: increase(ramjet_ring_overruns_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A stock client wrote into a full command ring, and commands were lost
          cure: Run `ramjet errors`.

      - alert: RamjetCommandsSlow
        expr: >
          increase(ramjet_command_latency_seconds_count[5m])
          > ignoring(le) increase(ramjet_command_latency_seconds_bucket{le=~"1|1.0"}[5m])
        labels: {severity: warning}
        annotations:
          summary: A command took more than a second
          cure: Look in `ramjet stat` for a client with a long queue.

      - alert: RamjetLoss
        expr: increase(ramjet_naks_sent_total[5m]) > 0 or increase(ramjet_naks_received_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Packets were lost, and asked for again
          cure: Run `ramjet loss` on the receiver, and look for drops in `ramjet stat`.

      - alert: RamjetLossyDestination
        expr: increase(ramjet_destination_naks_total[5m]) > 100
        labels: {severity: warning}
        annotations:
          summary: The receiver at {{ $labels.address }} keeps losing packets of stream {{ $labels.stream_id }}
          cure: Check the link to it, and its drops in `ramjet stat`.

      - alert: RamjetLinkDown
        expr: ramjet_path_link_up{path!="kernel"} == 0 and ignoring (path) ramjet_up == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: The link of {{ $labels.path }} is down
          cure: Check the cable and the switch port.

      - alert: RamjetHugePagesLow
        expr: >-
          ramjet_host_huge_pages_free{page_bytes="2097152"} / ramjet_host_huge_pages < 0.1
          and ignoring (page_bytes) ramjet_up == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Under a tenth of the 2 MiB pages are free
          cure: Reserve more with `ramjet-setup --hugepages`.

      - alert: RamjetHugePagesMissed
        expr: increase(ramjet_huge_page_fallbacks_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A log went on ordinary pages for want of huge ones
          cure: Reserve more with `ramjet-setup --hugepages`.

  # The driver notices within 0.6 s. With a scrape_interval of 250ms, this fires within a second.
  - name: ramjet-legs
    interval: 100ms
    rules:
      - alert: RamjetLegDown
        expr: ramjet_leg_down == 1 and on (job, instance) ramjet_up == 1
        labels: {severity: critical}
        annotations:
          summary: The leg {{ $labels.address }} on {{ $labels.path }} brings nothing new, while another flows
          cure: Run `ramjet stat`. Check that leg's publisher, its VLAN and its multicast group.
