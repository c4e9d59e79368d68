```yaml
mode：observe
dns:
  timeout: 2s
# 1:1: this is the fence of a Markdown block: remove the line
# 2:1: has a full-width colon: type ": "
# 4:1: has a no-break or full-width space: type a plain one
