mode: observe
dns:
	timeout: 2s
# 3:1: not valid YAML: tab characters must not be used in indentation
