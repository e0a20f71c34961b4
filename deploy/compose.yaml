# The relay behind Caddy, which gets the certificate. Settings come from .env in
# this folder; docs/relay.md has the commands.
name: holdfast

services:
  relay:
    build: ..
    restart: unless-stopped
    env_file: .env
    volumes:
      - relay:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    logging:
      driver: local

  caddy:
    image: docker.io/library/caddy:2
    restart: unless-stopped
    depends_on: [relay]
    environment:
      HOLDFAST_URL: ${HOLDFAST_URL:?copy env.example to .env and fill it in}
      RELAY_ADDRESS: relay:8080
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    logging:
      driver: local

volumes:
  relay:
  caddy:
