# yaml-language-server: $schema=../spidergate.schema.json
#
# nginx on this machine, then the gate, then the site. The nginx side is examples/nginx/reverse-proxy.conf.

listen: 127.0.0.1:8080 # only nginx can reach it
upstream: http://127.0.0.1:3000
trustedProxies: [loopback]
