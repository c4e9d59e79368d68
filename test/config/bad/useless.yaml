forwardAuth: nginx
upstream: http://127.0.0.1:3000
hosts:
  https://blog.example.com: http://127.0.0.1:2368
rules:
  - { action: deny, pace: polite }
  - { action: pace, pace: none }
# 1:1: forwardAuth: the proxy in front does the forwarding: remove upstream and hosts
# 4:3: hosts.https://blog.example.com: expected a host name with no scheme or port, such as blog.example.com or "*.example.com", found "https://blog.example.com"
# 6:21: rules[0].pace: has no effect with action: deny
# 7:21: rules[1].pace: "none" goes with action: allow
