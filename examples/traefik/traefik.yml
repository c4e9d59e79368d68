# /etc/traefik/traefik.yml
global:
  checkNewVersion: false
  sendAnonymousUsage: false
entryPoints:
  web:
    address: ":80"
    forwardedHeaders:
      trustedIPs: [127.0.0.1/32] # proxies in front of Traefik, whose X-Forwarded-For the gate should see
providers:
  file:
    directory: /etc/traefik/dynamic
