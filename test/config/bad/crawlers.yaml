crawlers:
  googelbot: { ranges: [192.0.2.0/24] }
  mine: { userAgents: [Googlebot, Sogou inst spider] }
# 2:3: crawlers.googelbot: unknown crawler: a new one needs userAgents or signatureAgents; did you mean "googlebot"?
# 3:24: crawlers.mine.userAgents[0]: "Googlebot" already claims "googlebot": change that entry instead
# 3:35: crawlers.mine.userAgents[1]: "Sogou inst spider" already claims "sogou": change that entry instead
