# The lab's two nodes. tests/lab/run has the diagram.
planes:
  oob:
    subnets: [192.0.2.224/27]
  inband:
    ports: [mgmt0]
    subnets: [192.0.2.0/25, "2001:db8:0::/64"]
  storage:
    ports: [stor0]
    subnets: [198.51.100.0/24, "2001:db8:1::/64"]
  compute:
    ports: [rail0, rail1]
    subnets: [203.0.113.0/24, "2001:db8:2::/47"]
