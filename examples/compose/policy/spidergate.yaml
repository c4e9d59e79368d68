# The policy of docker-compose.yml. The gate reloads it when you save.
upstream: http://origin:3000 # the sample site; put your own service here

paces:
  polite: { concurrency: 1, interval: 3s } # Baiduspider and Sogou, per address
