# serve run --non-blocking deploy/ray.yaml; see docs/deployment.md.
proxy_location: EveryNode
http_options: { host: 0.0.0.0, port: 8000 }
logging_config: { enable_access_log: false }
applications:
  - name: linelens
    import_path: linelens.service.cluster:build
    args:
      replicas: 2
      cpus: 1 # for each replica
      gpus: 0 # each replica's share of a GPU, such as 0.5
      settings: # see docs/deployment.md; paths are on each node
        recipes: /etc/linelens/recipes
        data: /var/lib/linelens
        queue: 16
