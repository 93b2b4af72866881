# docker compose up                 the service on the CPU; `docker compose logs` shows its key
# docker compose up linelens-gpu    the same on a GPU
x-service: &service
  ports: ["8000:8000"]
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped
  stop_grace_period: 70s
  environment: [LINELENS_API_KEY, LINELENS_MQTT, LINELENS_WEBHOOK]
  volumes:
    - ./my-models:/models:ro
    - ./recipes:/recipes:ro
    - data:/data

services:
  linelens:
    <<: *service
    build: { context: ., target: cpu }

  linelens-gpu:
    <<: *service
    profiles: [gpu]
    build: { context: ., target: gpu }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

volumes:
  data:
