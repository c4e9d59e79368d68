# yaml-language-server: $schema=../spidergate.schema.json
#
# In front of Anubis. The gate deals with whoever claims to be a crawler. A scraper that poses as a
# browser claims nothing, so it goes on to Anubis and its proof of work. Real crawlers solve no
# challenges, so those that are verified go round it.
#
# Run Anubis with BIND=127.0.0.1:8923 and TARGET=http://127.0.0.1:3000. Leave USE_REMOTE_ADDRESS off:
# Anubis then takes the visitor's address from the gate's X-Forwarded-For.

listen: 8080
upstream: http://127.0.0.1:8923 # Anubis

rules:
  - name: no-training
    when: { kind: ai-training, not: { kind: search } }
    action: deny

  # Baiduspider and Sogou keep their built-in pace. Answers that come this way are marked Cache-Control: private.
  - name: round-anubis
    when: { identity: verified }
    action: allow
    upstream: http://127.0.0.1:3000 # the site

  # A claim to be one of these is unverifiable only in the engine's own network, or through a fault on this side, such
  # as broken DNS. A challenge would then take the site out of the index. Add no crawler whose fakes are unverifiable.
  - name: round-anubis-unproved
    when: { identity: unverifiable, crawler: [baiduspider, sogou, googlebot, bingbot, yandexbot] }
    action: allow
    upstream: http://127.0.0.1:3000
