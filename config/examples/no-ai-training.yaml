# yaml-language-server: $schema=../spidergate.schema.json
#
# Search engines yes, AI training no. AI search, and fetches that a person asks for, still pass.
#
# Google and Apple train on what their search crawlers fetch, and no gate can tell the two uses apart.
# To opt out there, disallow Google-Extended and Applebot-Extended in robots.txt.

listen: 8080
upstream: http://127.0.0.1:3000

rules:
  # Bytespider gathers training data too, but it is also Toutiao's search crawler, so it passes where it is verified.
  # To refuse it all the same, take out the `not`. CCBot (Common Crawl) is refused.
  - name: no-training
    when: { kind: ai-training, not: { kind: search } }
    action: deny
