scrape_configs:
  - job_name: linelens
    scrape_interval: 5s
    authorization:
      credentials_file: /run/secrets/linelens-key
    static_configs:
      - targets: ["linelens:8000"]
