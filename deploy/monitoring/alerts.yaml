# Prometheus alert rules for Picket. They expect every process to be scraped under job="picket".
# Each sentinel reports the whole cluster, so a rule about a shard fires only when all agree.
# Where one Prometheus watches several clusters, the label `namespace` or `cluster` must tell them apart.
groups:
  - name: picket-cluster
    rules:
      - alert: PicketShardUnserved
        expr: max by (job, namespace, cluster, shard) (picket_shard_served) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Shard {{ $labels.shard }} has no working primary"
          description: "`picket status` says what the sentinels are waiting for."
      - alert: PicketNoSentinelLeader
        expr: max by (job, namespace, cluster) (picket_sentinel_leader) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The sentinels have no leader"
          description: "Shards serve on, but the next failure of a node will not be repaired."
      - alert: PicketSentinelMissing
        expr: min by (job, namespace, cluster) (picket_sentinels - picket_sentinels_up) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the sentinels cannot be heard"
          description: "Failover needs a majority of them."
      - alert: PicketReplicaOutOfSync
        expr: min by (job, namespace, cluster, shard) (picket_shard_replicas - picket_shard_replicas_in_sync) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} has a replica that cannot take over"
          description: "Start it again, or remove it with `picket forget`."
      - alert: PicketReplicaLagging
        expr: min by (job, namespace, cluster, shard, node) (picket_node_lag_bytes) > 64 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is {{ $value | humanize1024 }}B behind its primary"
          description: "Look at its disk, its processor and the network."
      - alert: PicketRepeatedFailovers
        expr: max by (job, namespace, cluster, shard) (increase(picket_failovers_total{kind="unplanned"}[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} keeps failing over"
          description: "If its nodes are only slow, raise down-after-milliseconds."
      - alert: PicketMoveStuck
        expr: >-
          max by (job, namespace, cluster) (picket_moving_slots + picket_moving_databases) > 0
          and max by (job, namespace, cluster) (changes(picket_topology_version[15m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A slot move has made no progress for 15 minutes"
          description: "`picket move --cancel` stops it; what has moved stays moved."

  - name: picket-process
    rules:
      - alert: PicketProcessDown
        expr: up{job="picket"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: "It is down or out of reach, or it wants another http-password."
      - alert: PicketLoopStalled
        expr: picket_loop_stall_seconds > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has run nothing else for {{ $value | humanizeDuration }}"
          description: "SLOWLOG GET names the command once it has finished."
      - alert: PicketDiskFull
        expr: picket_refusing_writes == 1 and picket_disk_free_bytes < 16 * 1024 * 1024
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes because its disk is full"
          description: "A primary hands over if a replica has room. The node recovers once it has some."
      - alert: PicketDiskNearlyFull
        expr: picket_disk_free_bytes < picket_used_memory_bytes and picket_log_size_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} has only {{ $value | humanize1024 }}B left"
          description: "The next snapshot may not fit, and without one the log cannot be compacted."
      - alert: PicketDiskFailing
        expr: picket_log_failing == 1 or picket_snapshot_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its log or its snapshot"
          description: "It may be refusing writes. `picket status` and its own log give the cause."
      - alert: PicketCopyDiffered
        # A node that finds it at start-up has no earlier sample to rise from.
        expr: >-
          increase(picket_copy_differences_total[1h]) > 0
          or (picket_copy_differences_total > 0 and time() - picket_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "The data of {{ $labels.instance }} differed from what its primary wrote"
          description: "A replica refills itself. `picket status` names the key; then run `picket verify`."
      - alert: PicketMemoryNearlyFull
        expr: >-
          picket_used_memory_bytes / (picket_max_memory_bytes > 0) > 0.9
          and picket_primary == 1 and increase(picket_evicted_keys_total[1h]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of maxmemory"
          description: "It is evicting nothing, so at the limit it may refuse writes."
      - alert: PicketConnectionsNearlyFull
        expr: picket_connected_clients / picket_max_clients > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of maxclients"
          description: "At the limit new clients are refused."
      - alert: PicketProxyFailingRequests
        expr: increase(picket_proxy_failed_requests_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The proxy {{ $labels.instance }} has given up on requests"
          description: "A shard was out of its reach for longer than proxy-hold-milliseconds."
      - alert: PicketCertificateExpiring
        expr: picket_tls_certificate_expiry_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} ends within a week"
          description: "Replace its files. No restart is needed."
  - name: picket-feed
    rules:
      - alert: PicketFeedBehind
        expr: picket_feed_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.outlet }} is {{ $value | humanizeDuration }} behind"
          description: "Its log says why. Past feed-max-lag it must copy everything anew."
      - alert: PicketBackupStopped
        expr: >-
          max by (job, namespace, cluster) (max_over_time(picket_feed_lag_seconds{outlet="backup"}[1d]))
          unless max by (job, namespace, cluster) (picket_feed_lag_seconds{outlet="backup"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The continuous backup has stopped"
          description: "No moment since then can be restored."
