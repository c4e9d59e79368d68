trustedProxies: [loopback, 0.0.0.0/0, 128.0.0.0/1, "::/0"]
# 1:28: trustedProxies[1]: 0.0.0.0/0 would let anyone choose their address: name your proxies, or set proxySecret
# 1:39: trustedProxies[2]: 128.0.0.0/1 would let anyone choose their address: name your proxies, or set proxySecret
# 1:52: trustedProxies[3]: ::/0 would let anyone choose their address: name your proxies, or set proxySecret
