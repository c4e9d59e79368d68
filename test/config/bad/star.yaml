crawlers:
  baiduspider:
    domains:
      - *.baidu.com
# 4:10: YAML reads a value that starts with * as an alias, so put it in quotes
