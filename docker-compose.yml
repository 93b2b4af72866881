# docker compose up                         the service on the CPU; `docker compose logs` shows its key
# docker compose up linelens-gpu            the same on a GPU
# docker compose --profile monitoring up    with Mosquitto and Prometheus; see docs/deployment.md
x-service: &service
  ports: ["8000:8000"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 70s
  environment:
    # The console saves in the volume, and what changes in ./recipes is copied there.
    - LINELENS_RECIPES=/data/recipes
    - LINELENS_RECIPES_FROM=/recipes
    - LINELENS_API_KEY
    - LINELENS_EDIT_KEY
    - LINELENS_MQTT
    - LINELENS_WEBHOOK
    # For a PLC, set these and add its port above; see docs/plc.md.
    - LINELENS_MODBUS_PORT
    - LINELENS_MODBUS_ALLOW
    - LINELENS_OPCUA_PORT
    - LINELENS_OPCUA_PASSWORD
  # One line a request would otherwise fill the disk.
  logging: { driver: local }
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
    networks:
      default: { aliases: [linelens] }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # Neither of these asks for a password, so they listen on this machine only.
  mosquitto:
    profiles: [monitoring]
    image: eclipse-mosquitto:2.0.22
    ports: ["127.0.0.1:1883:1883"]
    restart: unless-stopped
    volumes:
      - ./deploy/monitoring/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - messages:/mosquitto/data

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped
    secrets: [linelens-key]
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - metrics:/prometheus

secrets:
  linelens-key: { environment: LINELENS_API_KEY }

volumes:
  data:
  messages:
  metrics:
