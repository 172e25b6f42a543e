global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: picket
    authorization:
      credentials_file: /run/secrets/http-password
    static_configs:
      - targets:
          - proxy:10579
          - sentinel0:30579
          - sentinel1:30579
          - sentinel2:30579
          - node0:10579
          - node1:10579
          - node2:10579
          - node3:10579
          - node4:10579
          - node5:10579
    # It has this name only while the profile "backup" runs.
    dns_sd_configs:
      - {names: [backup], type: A, port: 9400}
