proxySecret: { header: x-secret, value: ${SECRET} }
# 1:42: inside { } or [ ], put "${NAME}" in quotes
