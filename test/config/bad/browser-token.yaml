crawlers:
  acme: { userAgents: [Mozilla/5.0, AcmeBot] }
# 2:24: crawlers.acme.userAgents[0]: "Mozilla/5.0" is also in the User-Agent of browsers, so people would claim this crawler
