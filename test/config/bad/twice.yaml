mode: observe
mode: enforce
# 2:1: not valid YAML: duplicated mapping key
