amazonbot:
  name: Amazonbot
  operator: Amazon
  kind: ai-training
  userAgents: [Amazonbot]
  robotsTokens: [Amazonbot]
  feeds: [https://developer.amazon.com/amazonbot/ip-addresses/]
  domains: [crawl.amazonbot.amazon]
  unnamed: any
  note: Many listed addresses now have plain EC2 names.
  sources: [hyperwatch/database, CIDRAM/CIDRAM]

amzn-searchbot:
  name: Amzn-SearchBot
  operator: Amazon
  kind: ai-search
  userAgents: [Amzn-SearchBot]
  robotsTokens: [Amzn-SearchBot]
  feeds: [https://developer.amazon.com/amazonbot/searchbot-ip-addresses/]
  sources: [hyperwatch/database, monperrus/crawler-user-agents]

amzn-user:
  name: Amzn-User
  operator: Amazon
  kind: user-fetch
  userAgents: [Amzn-User]
  robotsTokens: [Amzn-User]
  feeds: [https://developer.amazon.com/amazonbot/live-ip-addresses/]
  sources: [monperrus/crawler-user-agents]

gptbot:
  name: GPTBot
  operator: OpenAI
  kind: ai-training
  userAgents: [GPTBot]
  robotsTokens: [GPTBot]
  feeds: [https://openai.com/gptbot.json]
  sources: [arcjet/well-known-bots, sefinek/known-bots-ip-whitelist]

oai-searchbot:
  name: OAI-SearchBot
  operator: OpenAI
  kind: ai-search
  userAgents: [OAI-SearchBot]
  robotsTokens: [OAI-SearchBot]
  feeds: [https://openai.com/searchbot.json]
  sources: [arcjet/well-known-bots, sefinek/known-bots-ip-whitelist]

chatgpt-user:
  name: ChatGPT-User
  operator: OpenAI
  kind: user-fetch
  userAgents: [ChatGPT-User]
  robotsTokens: [ChatGPT-User]
  feeds: [https://openai.com/chatgpt-user.json]
  sources: [hyperwatch/database, arcjet/well-known-bots]

chatgpt-agent:
  name: ChatGPT agent
  operator: OpenAI
  kind: user-fetch
  signatureAgents: [https://chatgpt.com]
  conclusive: false
  note: It sends a browser's User-Agent. Only its signature shows it.
  sources: [hyperwatch/database]

claudebot:
  name: ClaudeBot
  operator: Anthropic
  kind: ai-training
  userAgents: [ClaudeBot, anthropic-ai, Claude-Web]
  robotsTokens: [ClaudeBot]
  feeds: [https://claude.com/crawling/bots.json]
  sources: [hyperwatch/database, sefinek/known-bots-ip-whitelist]

claude-searchbot:
  name: Claude-SearchBot
  operator: Anthropic
  kind: ai-search
  userAgents: [Claude-SearchBot]
  robotsTokens: [Claude-SearchBot]
  feeds: [https://claude.com/crawling/bots.json]
  sources: [hyperwatch/database, monperrus/crawler-user-agents]

claude-user:
  name: Claude-User
  operator: Anthropic
  kind: user-fetch
  userAgents: [Claude-User]
  robotsTokens: [Claude-User]
  feeds: [https://claude.com/crawling/bots.json]
  personalTokens: [Claude-User (claude-code/]
  sources: [hyperwatch/database, monperrus/crawler-user-agents]

perplexitybot:
  name: PerplexityBot
  operator: Perplexity
  kind: ai-search
  userAgents: [PerplexityBot]
  robotsTokens: [PerplexityBot]
  feeds: [https://www.perplexity.ai/perplexitybot.json]
  sources: [hyperwatch/database, arcjet/well-known-bots]

perplexity-user:
  name: Perplexity-User
  operator: Perplexity
  kind: user-fetch
  userAgents: [Perplexity-User, PerplexityUser]
  feeds: [https://www.perplexity.ai/perplexity-user.json]
  sources: [hyperwatch/database, arcjet/well-known-bots]

duckassistbot:
  name: DuckAssistBot
  operator: DuckDuckGo
  kind: ai-search
  userAgents: [DuckAssistBot]
  robotsTokens: [DuckAssistBot]
  feeds: [https://duckduckgo.com/duckassistbot.json]
  signatureAgents: [https://assistbot.duckduckgo.com]
  sources: [hyperwatch/database, monperrus/crawler-user-agents]

ccbot:
  name: CCBot
  operator: Common Crawl
  kind: [archive, ai-training]
  userAgents: [CCBot]
  robotsTokens: [CCBot]
  feeds: [https://index.commoncrawl.org/ccbot.json]
  domains: [crawl.commoncrawl.org]
  unnamed: ipv6
  sources: [hyperwatch/database, arcjet/well-known-bots]

meta-externalagent:
  name: meta-externalagent
  operator: Meta
  kind: ai-training
  userAgents: [meta-externalagent]
  robotsTokens: [meta-externalagent]
  feeds: [https://www.facebook.com/peering/geofeed]
  conclusive: false
  note: The list describes Meta's network, not its crawlers.
  sources: [hyperwatch/database, arcjet/well-known-bots]

meta-webindexer:
  name: meta-webindexer
  operator: Meta
  kind: ai-search
  userAgents: [meta-webindexer]
  robotsTokens: [meta-webindexer]
  feeds: [https://www.facebook.com/peering/geofeed]
  conclusive: false
  note: The list describes Meta's network, not its crawlers.
  sources: [hyperwatch/database, arcjet/well-known-bots]

meta-externalfetcher:
  name: meta-externalfetcher
  operator: Meta
  kind: user-fetch
  userAgents: [meta-externalfetcher]
  robotsTokens: [meta-externalfetcher]
  feeds: [https://www.facebook.com/peering/geofeed]
  conclusive: false
  note: The list describes Meta's network, not its crawlers.
  sources: [hyperwatch/database, arcjet/well-known-bots]

meta-externalads:
  name: meta-externalads
  operator: Meta
  kind: ads
  userAgents: [meta-externalads]
  robotsTokens: [meta-externalads]
  feeds: [https://www.facebook.com/peering/geofeed]
  conclusive: false
  note: The list describes Meta's network, not its crawlers.
  sources: [hyperwatch/database, arcjet/well-known-bots]
