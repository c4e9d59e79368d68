admin: { token: abc,hunter2 }
# 1:1: admin: unknown key; the keys here are listen, token
