# yaml-language-server: $schema=../spidergate.schema.json
#
# Alibaba Cloud CDN, then nginx on this machine, then the gate, then the site.
# The nginx side is examples/nginx/reverse-proxy.conf.
#
# The CDN is known by a secret, not by the addresses of its nodes. In its console, add the origin request
# header X-Cdn-Secret with a long random value, and fetch from the origin over HTTPS. Give the gate the
# same value as CDN_SECRET. Without the secret no address is believed: people pass, and no crawler is verified.

listen: 127.0.0.1:8080 # only nginx can reach it
upstream: http://127.0.0.1:3000

trustedProxies: [loopback]
clientIpHeader: ali-cdn-real-ip # for Tencent EdgeOne: eo-connecting-ip
proxySecret: { header: x-cdn-secret, value: "${CDN_SECRET}" }
