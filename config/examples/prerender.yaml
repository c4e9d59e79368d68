# yaml-language-server: $schema=../spidergate.schema.json
#
# Verified search crawlers get pages from a prerender service; everyone else gets the app itself.
# The service gets the request as it came, with the site's Host. Its answers are marked
# Cache-Control: private, so that a CDN does not hand them to people.

listen: 8080
upstream: http://127.0.0.1:3000

rules:
  # Only a proved claim gets a rule's upstream, so an impostor cannot keep the renderer busy.
  - name: prerender
    when:
      kind: search
      method: [GET, HEAD]
      not:
        path: [/api/, /assets/, "*.js$", "*.css$", "*.png$", "*.jpg$", "*.svg$", "*.ico$", "*.xml$", "*.txt$"]
    action: pace
    pace: rendering
    upstream: http://127.0.0.1:3001

paces:
  rendering:
    concurrency: 1
    interval: 1s
    total: { concurrency: 4 } # per crawler, over all its addresses
