store: http://user:hunter2@cache.example
upstream: http://user:hunter2@site.example
admin: { token: "${SPIDERGATE_TEST_UNSET}" }
proxySecret: hunter2
# 1:1: store: expected a redis:// or rediss:// URL, found something else (the value is not shown)
# 2:1: upstream: expected http://host:port, https://host:port or unix:/path, with no path, query or password, found something else (the value is not shown)
# 3:10: admin.token: the environment variable SPIDERGATE_TEST_UNSET is not set, or is empty
# 4:1: proxySecret: expected keys and values, found something else (the value is not shown)
