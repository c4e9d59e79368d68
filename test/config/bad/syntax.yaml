mode: observe
mode: enforce
dns:
	timeout: 2s
# 2:1: not valid YAML: Map keys must be unique
# 4:1: not valid YAML: Tabs are not allowed as indentation
