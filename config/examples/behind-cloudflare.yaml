# yaml-language-server: $schema=../spidergate.schema.json
#
# Cloudflare, then the gate, then the site. What Cloudflare serves from its cache never reaches the gate.

listen: 8080
upstream: http://127.0.0.1:3000
# For the SSL modes Full and Full (strict), listen on 443 with an origin certificate:
# tls: { cert: ./origin.pem, key: ./origin.key }

# Cloudflare adds the visitor's address to X-Forwarded-For. Whoever goes round Cloudflare is judged by their own.
# With nginx or a Cloudflare Tunnel on this machine in between, add: loopback
trustedProxies: [cloudflare]
# If a Worker of yours fetches this server under a name of another zone, list the Worker's zone:
# cloudflareZones: [example.workers.dev]
